package ramen.client;

import java.util.List;
import java.util.concurrent.Executor;
import okhttp3.HttpUrl;
import okhttp3.OkHttpClient;

/** The options, checked. Null stands for one that was left out. Nothing changes them once a client has them. */
final class Settings implements Cloneable {
  /** It ends in a slash, so that routes go beneath any prefix. */
  HttpUrl url;
  String user;
  Token token = Token.NONE;
  TokenProvider tokenProvider;
  String device;
  String app;
  boolean ephemeral;
  String platform;
  String version;
  String locale;
  List<String> topics;
  String replay;
  Transport transport;
  /** 0 if it was left out. */
  long silenceMillis;
  long ackIntervalMillis = 30_000;
  Storage storage;
  Executor executor;
  OkHttpClient httpClient;

  /** The URL as it may be stored or logged. */
  HttpUrl urlWithoutLogin() {
    return url.newBuilder().username("").password("").build();
  }

  Settings copy() {
    try {
      return (Settings) super.clone();
    } catch (CloneNotSupportedException impossible) {
      throw new AssertionError(impossible);
    }
  }
}
