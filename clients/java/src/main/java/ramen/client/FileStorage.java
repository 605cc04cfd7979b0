package ramen.client;

import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.Objects;
import okio.Buffer;
import okio.ByteString;
import org.jetbrains.annotations.NotNull;
import org.jetbrains.annotations.Nullable;

/**
 * A storage with a file for each key. It does not wait for the disk, so a power cut may undo the latest writes. Clients
 * of different devices may share a directory.
 */
public final class FileStorage implements Storage {
  private final File directory;

  /** Keeps its files in a directory, which it makes when it first writes. */
  public FileStorage(@NotNull File directory) {
    this.directory = Objects.requireNonNull(directory, "directory");
  }

  @Override
  public @Nullable String get(@NotNull String key) throws IOException {
    File file = fileOf(key);
    if (!file.exists()) {
      return null;
    }
    try (InputStream input = new FileInputStream(file)) {
      return new Buffer().readFrom(input).readUtf8();
    }
  }

  @Override
  public void set(@NotNull String key, @NotNull String value) throws IOException {
    if (!directory.isDirectory() && !directory.mkdirs() && !directory.isDirectory()) {
      throw new IOException("cannot make the directory " + directory);
    }
    File file = fileOf(key);
    File draft = draftOf(file);
    try (OutputStream output = new FileOutputStream(draft)) {
      output.write(value.getBytes(StandardCharsets.UTF_8));
    }
    // Windows does not rename over a file.
    if (!draft.renameTo(file) && !(file.delete() && draft.renameTo(file))) {
      throw new IOException("cannot replace " + file);
    }
  }

  @Override
  public void remove(@NotNull String key) throws IOException {
    File file = fileOf(key);
    delete(draftOf(file));
    delete(file);
  }

  /** A hash is a valid file name whatever a user is called. */
  private File fileOf(String key) {
    return new File(directory, ByteString.encodeUtf8(key).sha256().hex());
  }

  private static File draftOf(File file) {
    return new File(file.getPath() + ".new");
  }

  private static void delete(File file) throws IOException {
    if (!file.delete() && file.exists()) {
      throw new IOException("cannot delete " + file);
    }
  }
}
