package ramen.client;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import okio.Buffer;

/** Turns an event stream, split anywhere, into frames. */
final class EventStreamParser {
  private static final Pattern NUMBER = Pattern.compile("[0-9]{1,18}");

  private final Buffer line = new Buffer();
  private boolean inBlock;
  private String event;
  private long seq;
  private String data;

  /** Empties the buffer, and gives the frames that its bytes complete. */
  List<Frame> parse(Buffer bytes) throws IOException {
    List<Frame> frames = new ArrayList<>();
    while (!bytes.exhausted()) {
      long end = bytes.indexOf((byte) '\n');
      line.write(bytes, end < 0 ? bytes.size() : end + 1);
      if (line.size() > Frame.MOST_BYTES) {
        throw new IOException("an event has over " + Frame.MOST_BYTES + " bytes");
      }
      if (end >= 0) {
        take(line.readUtf8LineStrict(), frames);
      }
    }
    return frames;
  }

  private void take(String text, List<Frame> frames) throws IOException {
    if (!text.isEmpty()) {
      takeField(text);
      return;
    }
    if (!inBlock) {
      frames.add(Frame.HEARTBEAT);
    } else if (data != null) {
      frames.add(Frame.parse(data, event, seq));
    }
    inBlock = false;
    event = null;
    seq = 0;
    data = null;
  }

  private void takeField(String text) {
    inBlock = true;
    String value = text.substring(text.indexOf(':') + 1).trim();
    if (text.startsWith("data:")) {
      data = value;
    } else if (text.startsWith("event:")) {
      event = value;
    } else if (text.startsWith("id:") && NUMBER.matcher(value).matches()) {
      seq = Long.parseLong(value);
    }
  }
}
