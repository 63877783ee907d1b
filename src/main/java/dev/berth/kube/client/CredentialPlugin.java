package dev.berth.kube.client;

import static java.util.Objects.requireNonNullElse;

import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Trees;
import io.fabric8.kubernetes.api.model.ExecConfig;
import io.fabric8.kubernetes.api.model.NamedContext;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.OAuthTokenProvider;
import io.fabric8.kubernetes.client.internal.KubeConfigUtils;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.json.DecodeException;
import io.vertx.core.json.Json;
import io.vertx.core.json.JsonObject;
import java.io.File;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Runs a kubeconfig's credential plugin as kubectl does: its stderr goes to the user, who may be
 * asked to sign in, and its stdout is never shown. fabric8 would mix the two, and log both.
 */
final class CredentialPlugin implements OAuthTokenProvider {
  /** How long before its expiry a token is replaced, and how long one with no expiry is used. */
  private static final Duration MARGIN = Duration.ofMinutes(1);

  private static final Duration LEAST_USE = Duration.ofSeconds(5);

  private record Credential(JsonObject status, Instant renewAt) {}

  private final ExecConfig exec;
  private final File kubeconfig;
  private final JsonObject cluster;
  private volatile Credential current;

  private CredentialPlugin(ExecConfig exec, File kubeconfig, JsonObject cluster) {
    this.exec = exec;
    this.kubeconfig = kubeconfig;
    this.cluster = cluster;
    current = run();
  }

  /**
   * The settings of a context whose user has a plugin. Nothing for any other context.
   *
   * @throws ApiException if the plugin gives no credential
   */
  static Optional<Config> configure(List<File> files, @Nullable String context) {
    List<io.fabric8.kubernetes.api.model.Config> parsed =
        files.stream().map(KubeConfigUtils::parseConfig).toList();
    Config config = Config.empty();
    // With a provider set, fabric8 runs no plugin itself.
    config.setOauthTokenProvider(() -> "");
    KubeConfigUtils.merge(
        config, context, parsed.toArray(io.fabric8.kubernetes.api.model.Config[]::new));
    NamedContext chosen = config.getCurrentContext();
    if (chosen == null || (context != null && !context.equals(chosen.getName()))) {
      return Optional.empty();
    }
    return parsed.stream()
        .flatMap(file -> Fields.list(file.getUsers()).stream())
        .filter(user -> user.getUser() != null)
        .filter(user -> Objects.equals(user.getName(), chosen.getContext().getUser()))
        .findFirst()
        .map(user -> user.getUser().getExec())
        .map(exec -> signIn(config, exec, KubeConfigUtils.getFileWithNamedAuthInfo(chosen)));
  }

  private static Config signIn(Config config, ExecConfig exec, File kubeconfig) {
    Config.configFromSysPropsOrEnvVars(config);
    CredentialPlugin plugin =
        new CredentialPlugin(
            exec,
            kubeconfig,
            JsonObject.of(
                "server", config.getMasterUrl().replaceFirst("/$", ""),
                "certificate-authority-data", config.getCaCertData()));
    config.setOauthTokenProvider(plugin);
    String certificate = Trees.string(plugin.current.status(), "clientCertificateData");
    if (!certificate.isEmpty()) {
      config.setClientCertData(certificate);
      config.setClientKeyData(Trees.string(plugin.current.status(), "clientKeyData"));
      config.setClientKeyAlgo(Config.getKeyAlgorithm(null, config.getClientKeyData()));
    }
    return config;
  }

  /** May block. Empty if the plugin gives a certificate instead. */
  @Override
  public String getToken() {
    if (Instant.now().isAfter(current.renewAt())) {
      current = run();
    }
    return Trees.string(current.status(), "token");
  }

  private Credential run() {
    Object printed = parse(output());
    if (!Trees.string(printed, "apiVersion").equals(exec.getApiVersion())
        || (Trees.string(printed, "status", "token").isEmpty()
            && Trees.string(printed, "status", "clientCertificateData").isEmpty())) {
      throw failure("printed no ExecCredential of " + exec.getApiVersion());
    }
    JsonObject status = ((JsonObject) printed).getJsonObject("status");
    String expiry = Trees.string(status, "expirationTimestamp");
    Instant now = Instant.now();
    return new Credential(
        status,
        expiry.isEmpty()
            ? now.plus(MARGIN)
            : Collections.max(List.of(now.plus(LEAST_USE), Fields.time(expiry).minus(MARGIN))));
  }

  /** A parser's message would quote the text, and so the token. */
  private static Object parse(byte[] output) {
    try {
      return requireNonNullElse(Json.decodeValue(Buffer.buffer(output)), "");
    } catch (DecodeException unreadable) {
      return "";
    }
  }

  @SuppressWarnings("SystemConsoleNull") // Console.isTerminal needs Java 22.
  private byte[] output() {
    boolean interactive = System.console() != null && !"Never".equals(exec.getInteractiveMode());
    ProcessBuilder builder =
        new ProcessBuilder(command())
            .redirectInput(interactive ? Redirect.INHERIT : Redirect.PIPE)
            .redirectError(Redirect.INHERIT);
    Fields.list(exec.getEnv())
        .forEach(each -> builder.environment().put(each.getName(), Fields.text(each.getValue())));
    JsonObject spec = JsonObject.of("interactive", interactive);
    if (Boolean.TRUE.equals(exec.getProvideClusterInfo())) {
      spec.put("cluster", cluster);
    }
    builder
        .environment()
        .put(
            "KUBERNETES_EXEC_INFO",
            JsonObject.of(
                    "apiVersion", exec.getApiVersion(), "kind", "ExecCredential", "spec", spec)
                .encode());
    try {
      Process process = builder.start();
      process.getOutputStream().close();
      byte[] output = process.getInputStream().readAllBytes();
      int code = process.onExit().join().exitValue();
      if (code != 0) {
        throw failure("exited with code " + code);
      }
      return output;
    } catch (IOException e) {
      throw failure(
          ("cannot be run: " + e.getMessage() + ". " + Fields.text(exec.getInstallHint())).strip());
    }
  }

  /** A relative path starts at the kubeconfig's folder. A bare name is sought on PATH. */
  private List<String> command() {
    String program = Fields.text(exec.getCommand());
    return Stream.concat(
            Stream.of(
                program.contains(File.separator)
                    ? kubeconfig.toPath().toAbsolutePath().resolveSibling(program).toString()
                    : program),
            Fields.list(exec.getArgs()).stream())
        .toList();
  }

  private ApiException failure(String what) {
    return new ApiException("the credential plugin " + exec.getCommand() + " " + what);
  }
}
