package ramen.client;

import java.io.IOException;
import okio.ByteString;
import org.json.JSONObject;

/** One thing that the gateway sent, in the same shape for both transports. A message's payload is never parsed. */
final class Frame {
  /** The most bytes that a frame may inflate to, or an answer may have. */
  static final int MOST_BYTES = 16 << 20;
  static final Frame HEARTBEAT = new Frame(new JSONObject(), "ping", 0, null, null);

  private static final String DATA = ",\"data\":";
  private static final String DATA_BASE64 = ",\"data_base64\":";

  /** All but the payload. */
  final JSONObject fields;
  /** The event's name, or "message". */
  final String event;
  /** 0 if it has no number. */
  final long seq;
  final String id;
  final String topic;
  final String json;
  final ByteString bytes;

  private Frame(JSONObject fields, String event, long seq, String json, ByteString bytes) {
    this.fields = fields;
    this.event = event;
    this.seq = seq;
    this.json = json;
    this.bytes = bytes;
    id = text("id");
    topic = text("topic");
  }

  /** Reads a frame. An event stream gives the name and number apart from the text; otherwise pass null and 0. */
  static Frame parse(String text, String event, long seq) throws IOException {
    int payload = payloadMember(text);
    JSONObject fields = Json.parseOrEmpty(payload < 0 ? text : text.substring(0, payload) + "}");
    long number = fields.optLong("seq", seq);
    String name = event == null ? Json.text(fields, "event") : event;
    if (name != null) {
      return new Frame(fields, name, number, null, null);
    }
    int end = text.lastIndexOf('}');
    if (payload < 0 || end < payload || Json.text(fields, "id") == null) {
      throw new IOException("a frame is not the gateway's");
    }
    if (text.startsWith(DATA, payload)) {
      return new Frame(fields, "message", number, text.substring(payload + DATA.length(), end), null);
    }
    String base64 = text.substring(payload + DATA_BASE64.length(), end).replace("\"", "");
    return new Frame(fields, "message", number, null, ByteString.decodeBase64(base64));
  }

  boolean is(String name) {
    return event.equals(name);
  }

  String text(String name) {
    return Json.text(fields, name);
  }

  /** About how much memory its payload takes. */
  int weight() {
    if (json != null) {
      return 2 * json.length();
    }
    return bytes == null ? 0 : bytes.size();
  }

  /** Where the payload's member starts, or -1. It is the last, and no string can hold its name with bare quotes. */
  private static int payloadMember(String text) {
    int at = text.indexOf(",\"data");
    while (at >= 0 && !text.startsWith(DATA, at) && !text.startsWith(DATA_BASE64, at)) {
      at = text.indexOf(",\"data", at + 1);
    }
    return at;
  }
}
