package dev.berth.cli;

import static java.util.Objects.requireNonNullElse;

import dev.berth.config.ConfigException;
import dev.berth.kube.client.ApiException;
import dev.berth.kube.manifests.InputException;
import dev.berth.plan.Listing;
import dev.berth.sandbox.SandboxException;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import picocli.AutoComplete;
import picocli.CommandLine;
import picocli.CommandLine.Command;

/** The jar's entry point. Exit codes: 0 on success, 2 on bad usage or input, 1 otherwise. */
@Command(
    name = "berth",
    mixinStandardHelpOptions = true,
    scope = CommandLine.ScopeType.INHERIT,
    versionProvider = Main.Version.class,
    description =
        "Decides which GPU a workload gets, and holds its pods back until that GPU is theirs.",
    subcommands = {
      RunCommand.class,
      KaiBinderCommand.class,
      SandboxCommand.class,
      StatusCommand.class,
      WhyCommand.class,
      PlanCommand.class,
      UsageCommand.class,
      ImportCommand.class,
      ReplayCommand.class,
      DoctorCommand.class,
      UninstallCommand.class,
      AgentCommand.class,
      CommandLine.HelpCommand.class
    })
public final class Main {
  private Main() {}

  public static void main(String[] args) {
    // The JVM's own choice would turn users' text into question marks under the C locale.
    System.exit(
        commandLine()
            .setOut(new PrintWriter(System.out, true, StandardCharsets.UTF_8))
            .setErr(new PrintWriter(System.err, true, StandardCharsets.UTF_8))
            .execute(args));
  }

  /** All commands, ready to be run. */
  public static CommandLine commandLine() {
    CommandLine completion = new CommandLine(new AutoComplete.GenerateCompletion());
    completion
        .getCommandSpec()
        .name("completion")
        .usageMessage()
        .description("Prints the completion script for bash or zsh: source <(berth completion)");
    return new CommandLine(new Main())
        .addSubcommand("completion", completion)
        .setExpandAtFiles(false)
        .setCaseInsensitiveEnumValuesAllowed(true)
        .setExecutionExceptionHandler(Main::explain);
  }

  private static int explain(Exception failure, CommandLine command, CommandLine.ParseResult unused)
      throws Exception {
    boolean badInput = failure instanceof ConfigException || failure instanceof InputException;
    if (!badInput
        && !(failure instanceof CommandFailure)
        && !(failure instanceof ApiException)
        && !(failure instanceof Listing.ForbiddenException)
        && !(failure instanceof SandboxException)) {
      throw failure;
    }
    command.getErr().println("berth: " + failure.getMessage());
    return badInput ? CommandLine.ExitCode.USAGE : CommandLine.ExitCode.SOFTWARE;
  }

  static final class Version implements CommandLine.IVersionProvider {
    @Override
    public String[] getVersion() {
      return new String[] {
        "berth "
            + requireNonNullElse(Main.class.getPackage().getImplementationVersion(), "(unpackaged)")
      };
    }
  }
}
