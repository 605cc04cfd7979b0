package ramen.client;

import java.io.IOException;
import java.util.zip.DataFormatException;
import java.util.zip.Inflater;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.Response;
import okhttp3.WebSocket;
import okhttp3.WebSocketListener;
import okio.Buffer;
import okio.ByteString;

/** A WebSocket. OkHttp 4 inflates messages itself; for OkHttp 3 the gateway deflates them into binary frames. */
final class WebSocketLink extends WebSocketListener implements Link {
  /** The end of a flushed deflate block, which the gateway leaves off. */
  private static final byte[] DEFLATE_TAIL = {0, 0, -1, -1};

  private final LinkSink sink;
  private WebSocket socket;

  private WebSocketLink(LinkSink sink) {
    this.sink = sink;
  }

  static Link open(OkHttpClient client, Request.Builder request, LinkSink sink) {
    WebSocketLink link = new WebSocketLink(sink);
    link.socket = client.newWebSocket(request.build(), link);
    return link;
  }

  @Override
  public boolean send(String text) {
    return socket.send(text);
  }

  @Override
  public void cancel() {
    socket.cancel();
  }

  @Override
  public void onOpen(WebSocket webSocket, Response response) {
    sink.onOpen();
  }

  @Override
  public void onMessage(WebSocket webSocket, String text) {
    try {
      sink.onFrame("\n".equals(text) ? Frame.HEARTBEAT : Frame.parse(text, null, 0));
    } catch (IOException failure) {
      sink.onEnd(RamenException.network(failure));
    }
  }

  @Override
  public void onMessage(WebSocket webSocket, ByteString bytes) {
    try {
      onMessage(webSocket, inflate(bytes));
    } catch (DataFormatException failure) {
      sink.onEnd(RamenException.network(failure));
    }
  }

  @Override
  public void onClosing(WebSocket webSocket, int code, String reason) {
    sink.onEnd(RamenException.temporary("network", "the connection was closed"));
  }

  @Override
  public void onFailure(WebSocket webSocket, Throwable failure, Response response) {
    sink.onEnd(response == null || response.code() == 101 ? RamenException.network(failure) : Answers.error(response));
  }

  private static String inflate(ByteString deflated) throws DataFormatException {
    Inflater inflater = new Inflater(true);
    try {
      inflater.setInput(new Buffer().write(deflated).write(DEFLATE_TAIL).readByteArray());
      Buffer text = new Buffer();
      byte[] piece = new byte[8192];
      for (int size = inflater.inflate(piece); size > 0; size = inflater.inflate(piece)) {
        if (text.write(piece, 0, size).size() > Frame.MOST_BYTES) {
          throw new DataFormatException("a frame inflates to over " + Frame.MOST_BYTES + " bytes");
        }
      }
      return text.readUtf8();
    } finally {
      inflater.end();
    }
  }
}
