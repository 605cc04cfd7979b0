package programs;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import ramen.client.Publication;

/** Says whether a publication takes each line of its input, which is UTF-16LE in base64. */
public final class JsonTexts {
  private JsonTexts() {
  }

  public static void main(String[] args) {
    new BufferedReader(new InputStreamReader(System.in, StandardCharsets.US_ASCII)).lines().forEach(line -> {
      ByteBuffer bytes = ByteBuffer.wrap(Base64.getDecoder().decode(line)).order(ByteOrder.LITTLE_ENDIAN);
      try {
        Publication.json("topic", bytes.asCharBuffer().toString());
        System.out.println(true);
      } catch (IllegalArgumentException refusal) {
        System.out.println(false);
      }
    });
  }
}
