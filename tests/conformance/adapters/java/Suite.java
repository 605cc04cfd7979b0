import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.json.JSONObject;

/** The conformance suite, as the adapter sees it: something to tell and to ask. */
final class Suite {
  private final PrintStream out =
      new PrintStream(new FileOutputStream(FileDescriptor.out), true, StandardCharsets.UTF_8);
  private final Map<Integer, CompletableFuture<JSONObject>> questions = new ConcurrentHashMap<>();
  private final AtomicInteger lastQuestion = new AtomicInteger();

  void tell(Line line) {
    out.println(line);
  }

  /** Writes an event, and blocks until the suite answers. Gives the answer's value, or null. */
  String ask(Line event) throws IOException {
    int question = lastQuestion.incrementAndGet();
    CompletableFuture<JSONObject> answered = new CompletableFuture<>();
    questions.put(question, answered);
    tell(event.put("ask", question));
    JSONObject answer = answered.join();
    if (answer.optBoolean("fail")) {
      throw new IOException("the suite made this fail");
    }
    return answer.optString("value", null);
  }

  void takeAnswer(JSONObject line) {
    questions.remove(line.optInt("answer")).complete(line);
  }
}
