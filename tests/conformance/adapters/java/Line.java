import java.util.HashMap;
import java.util.Map;
import org.json.JSONObject;

/** A JSON object on its way to the suite. Unlike Android's JSONObject, it takes lists and throws nothing. */
final class Line {
  private final Map<String, Object> fields = new HashMap<>();

  /** Adds a field, unless its value is null. */
  Line put(String name, Object value) {
    if (value != null) {
      fields.put(name, value instanceof Line ? ((Line) value).fields : value);
    }
    return this;
  }

  @Override
  public String toString() {
    return new JSONObject(fields).toString();
  }
}
