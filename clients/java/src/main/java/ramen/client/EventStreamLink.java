package ramen.client;

import okhttp3.Call;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.Response;
import okio.Buffer;
import okio.BufferedSource;

/** Server-sent events. OkHttp asks for gzip, and undoes it as the bytes come. */
final class EventStreamLink implements Link {
  private static final String CONTENT_TYPE = "text/event-stream";

  private final Call call;
  private final LinkSink sink;

  private EventStreamLink(Call call, LinkSink sink) {
    this.call = call;
    this.sink = sink;
  }

  static Link open(OkHttpClient client, Request.Builder request, LinkSink sink) {
    EventStreamLink link = new EventStreamLink(client.newCall(request.header("Accept", CONTENT_TYPE).build()), sink);
    Threads.BLOCKING.execute(() -> sink.onEnd(link.read()));
    return link;
  }

  @Override
  public boolean send(String text) {
    return false;
  }

  @Override
  public void cancel() {
    call.cancel();
  }

  /** Reads to the end, and answers why that came. */
  private RamenException read() {
    try (Response response = call.execute()) {
      if (!response.isSuccessful() || !response.header("Content-Type", "").startsWith(CONTENT_TYPE)) {
        return Answers.error(response);
      }
      sink.onOpen();
      BufferedSource source = response.body().source();
      EventStreamParser parser = new EventStreamParser();
      Buffer piece = new Buffer();
      while (!call.isCanceled() && source.read(piece, Frame.MOST_BYTES) >= 0) {
        sink.onBytes();
        for (Frame frame : parser.parse(piece)) {
          sink.onFrame(frame);
        }
      }
      return RamenException.temporary("network", "the connection was closed");
    } catch (Throwable failure) {
      return RamenException.network(failure);
    }
  }
}
