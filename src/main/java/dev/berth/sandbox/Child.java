package dev.berth.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;

/** A program that the sandbox started, and the file that takes its output. */
record Child(String name, Process process, Path log) {
  private static final int TAIL_BYTES = 16 * 1024;
  private static final int TAIL_LINES = 8;

  /** Says how it ended. Only for a child that has. */
  String obituary() {
    return name + " exited with code " + process.exitValue() + ". " + lastWords();
  }

  String lastWords() {
    List<String> lines = tail().lines().toList();
    return lines.stream()
        .skip(Math.max(0, lines.size() - TAIL_LINES))
        .map(line -> "\n  " + line)
        .collect(Collectors.joining("", "Its log, " + log + ", ends:", ""));
  }

  boolean lostItsPort() {
    return !process.isAlive() && tail().contains("address already in use");
  }

  private String tail() {
    try (RandomAccessFile file = new RandomAccessFile(log.toFile(), "r")) {
      long length = file.length();
      byte[] bytes = new byte[(int) Math.min(length, TAIL_BYTES)];
      file.seek(length - bytes.length);
      file.readFully(bytes);
      return new String(bytes, UTF_8);
    } catch (IOException e) {
      return "(unreadable: " + e.getMessage() + ")";
    }
  }
}
