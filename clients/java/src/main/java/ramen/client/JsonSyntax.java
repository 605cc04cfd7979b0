package ramen.client;

import java.util.regex.Pattern;

/** Checks JSON strictly, which org.json does not. It builds no value, and does not recurse. */
final class JsonSyntax {
  private static final Pattern SCALAR =
      Pattern.compile("true|false|null|-?(0|[1-9][0-9]*+)(\\.[0-9]++)?([eE][+-]?[0-9]++)?");

  private final String text;
  /** The brackets that have yet to come, the innermost last. */
  private final StringBuilder closers = new StringBuilder();
  private int at;

  private JsonSyntax(String text) {
    this.text = text;
  }

  /** Throws an IllegalArgumentException unless the text is one JSON value that UTF-8 can carry. */
  static void check(String text) {
    JsonSyntax syntax = new JsonSyntax(text);
    do {
      syntax.descend();
    } while (syntax.ascend());
    syntax.skipSpace();
    syntax.require(syntax.at == text.length());
  }

  /** Reads up to the end of the next value that holds no other. */
  private void descend() {
    while (true) {
      if (closers.length() > 0 && innermost() == '}') {
        require(take('"'));
        readString();
        require(take(':'));
      }
      boolean isObject = take('{');
      if (!isObject && !take('[')) {
        readScalar();
        return;
      }
      char closer = isObject ? '}' : ']';
      if (take(closer)) {
        return;
      }
      closers.append(closer);
    }
  }

  /** Reads what follows a value, and answers whether another is due. */
  private boolean ascend() {
    while (closers.length() > 0) {
      if (take(',')) {
        return true;
      }
      require(take(innermost()));
      closers.setLength(closers.length() - 1);
    }
    return false;
  }

  private char innermost() {
    return closers.charAt(closers.length() - 1);
  }

  private void readScalar() {
    if (take('"')) {
      readString();
      return;
    }
    int start = at;
    while (at < text.length() && ",]} \t\r\n".indexOf(text.charAt(at)) < 0) {
      at++;
    }
    require(SCALAR.matcher(text.substring(start, at)).matches());
  }

  private void readString() {
    for (char each = next(); each != '"'; each = next()) {
      if (each == '\\') {
        readEscape();
      } else if (Character.isHighSurrogate(each)) {
        require(Character.isLowSurrogate(next()));
      } else {
        require(each >= ' ' && !Character.isLowSurrogate(each));
      }
    }
  }

  private void readEscape() {
    char kind = next();
    require("\"\\/bfnrtu".indexOf(kind) >= 0);
    for (int digits = kind == 'u' ? 4 : 0; digits > 0; digits--) {
      require("0123456789abcdefABCDEF".indexOf(next()) >= 0);
    }
  }

  private char next() {
    require(at < text.length());
    return text.charAt(at++);
  }

  private boolean take(char expected) {
    skipSpace();
    boolean found = at < text.length() && text.charAt(at) == expected;
    if (found) {
      at++;
    }
    return found;
  }

  private void skipSpace() {
    while (at < text.length() && " \t\r\n".indexOf(text.charAt(at)) >= 0) {
      at++;
    }
  }

  private void require(boolean condition) {
    if (!condition) {
      throw new IllegalArgumentException("the payload is not JSON, near character " + at);
    }
  }
}
