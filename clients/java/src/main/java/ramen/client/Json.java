package ramen.client;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;

/** The uses of org.json that behave alike in Android's version and the JVM's. */
final class Json {
  private Json() {
  }

  /** The object in the text, or an empty one if there is none. */
  static JSONObject parseOrEmpty(String text) {
    try {
      return new JSONObject(text);
    } catch (JSONException | StackOverflowError notAnObject) {
      // Android's parser recurses with no limit.
      return new JSONObject();
    }
  }

  /** The field if it is a string, or else null. */
  static String text(JSONObject object, String name) {
    Object value = object.opt(name);
    return value instanceof String ? (String) value : null;
  }

  /** The strings in a field, or none if it is absent. The list cannot be changed. */
  static List<String> strings(JSONObject object, String name) {
    List<String> strings = new ArrayList<>();
    JSONArray array = object.optJSONArray(name);
    for (int i = 0; array != null && i < array.length(); i++) {
      strings.add(array.optString(i));
    }
    return Collections.unmodifiableList(strings);
  }

  static String array(Collection<String> strings) {
    return new JSONArray(strings).toString();
  }

  /** Writes an object, given the JSON text of each field. Their names must need no escapes. */
  static String object(Map<String, String> fields) {
    StringBuilder text = new StringBuilder("{");
    for (Map.Entry<String, String> field : fields.entrySet()) {
      text.append(text.length() > 1 ? ",\"" : "\"").append(field.getKey()).append("\":").append(field.getValue());
    }
    return text.append('}').toString();
  }
}
