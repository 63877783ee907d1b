package dev.berth.testing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.cli.Main;
import io.vertx.core.json.JsonObject;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import picocli.CommandLine;

/** One run of a command, in this process. */
public record Cli(int code, String out, String err) {
  public static Cli run(String... arguments) {
    StringWriter out = new StringWriter();
    StringWriter err = new StringWriter();
    CommandLine command =
        Main.commandLine().setOut(new PrintWriter(out)).setErr(new PrintWriter(err));
    return new Cli(command.execute(arguments), out.toString(), err.toString());
  }

  public JsonObject json() {
    assertThat(code).as(err).isZero();
    return new JsonObject(out);
  }

  /** The items of one list of a plan, each as its name and then its node or its reason. */
  public List<String> items(String list) {
    return json().getJsonArray(list).stream()
        .map(JsonObject.class::cast)
        .map(
            item ->
                item.getString("name")
                    + " "
                    + (item.getString("node").isEmpty()
                        ? item.getString("reason")
                        : item.getString("node")))
        .toList();
  }
}
