package dev.berth.cli;

import static java.util.Objects.requireNonNull;

import dev.berth.kube.json.Jsons;
import dev.berth.kube.manifests.InputException;
import io.vertx.core.json.JsonObject;
import java.io.PrintWriter;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** The flag that chooses between text for people and a format for programs. */
final class OutputOptions {
  enum Format {
    TEXT,
    JSON,
    YAML,
    CSV
  }

  @Spec(Spec.Target.MIXEE)
  @Nullable CommandSpec command;

  @Option(
      names = {"-o", "--output"},
      paramLabel = "FORMAT",
      description = "text, json or yaml; for usage, also csv.")
  Format format = Format.TEXT;

  void print(Supplier<String> text, Supplier<JsonObject> json) {
    print(
        switch (format) {
          case TEXT -> text.get().stripTrailing().replaceFirst("(?<=.)\\z", "\n");
          case JSON -> json.get().encodePrettily() + "\n";
          case YAML -> Jsons.yaml(json.get());
          case CSV -> throw new InputException("only usage has -o csv; use text, json or yaml");
        });
  }

  void print(String result) {
    PrintWriter out = requireNonNull(command).commandLine().getOut();
    out.print(result);
    out.flush();
  }

  /** For what is not the result. */
  void remark(String line) {
    PrintWriter err = requireNonNull(command).commandLine().getErr();
    err.println(line);
    err.flush();
  }
}
