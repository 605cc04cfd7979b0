package ramen.client;

import java.util.ArrayList;
import java.util.List;

/** A request to the gateway, less who makes it. */
final class Route {
  final String method;
  /** Beneath {@code /ramen/}. */
  final String path;
  /** One that the answer must have. A success without it came from a proxy. */
  final String field;
  /** Names and values in turn. */
  final List<String> query = new ArrayList<>();
  String body = "";
  /** Whether it takes the parameters that name the device. */
  boolean ofDevice = true;
  /** Whether it is harmless for the gateway to get it twice. */
  boolean repeatable = true;

  Route(String method, String path, String field) {
    this.method = method;
    this.path = path;
    this.field = field;
  }

  /** Adds a query parameter, unless its value is null. */
  Route with(String name, Object value) {
    if (value != null) {
      query.add(name);
      query.add(value.toString());
    }
    return this;
  }
}
