package dev.berth.cli;

import static java.util.Objects.requireNonNull;

import java.io.PrintWriter;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** The flag that chooses between text for people and JSON for programs. */
final class OutputOptions {
  enum Format {
    TEXT,
    JSON
  }

  @Spec(Spec.Target.MIXEE)
  @Nullable CommandSpec command;

  @Option(
      names = {"-o", "--output"},
      paramLabel = "FORMAT",
      description = "text or json.")
  Format format = Format.TEXT;

  void print(Supplier<String> text, Supplier<String> json) {
    PrintWriter out = requireNonNull(command).commandLine().getOut();
    out.println(format == Format.JSON ? json.get() : text.get().stripTrailing());
    out.flush();
  }

  /** For what is not the result. */
  void remark(String line) {
    PrintWriter err = requireNonNull(command).commandLine().getErr();
    err.println(line);
    err.flush();
  }
}
