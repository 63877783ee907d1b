package dev.berth.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Names;
import dev.berth.testing.Http;
import dev.berth.testing.Jar;
import dev.berth.testing.OwnSandbox;
import dev.berth.testing.Tools;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** One process of the built jar, which can be killed, paused and started again. */
public final class Replica implements AutoCloseable {
  public final int webhookPort = OwnSandbox.freePort();
  private final int httpPort = OwnSandbox.freePort();
  private final OwnSandbox own;
  private final Path dir;
  private final List<String> arguments = new ArrayList<>(List.of("run"));
  private List<String> jvmOptions = List.of(Jar.QUICK_START);
  private Jar jar;

  public Replica(OwnSandbox own, Path dir, Path kubeconfig, String... settings) {
    this.own = own;
    this.dir = dir;
    Stream.concat(
            Stream.of(
                "kubeconfig=" + kubeconfig,
                "http.host=127.0.0.1",
                "http.port=" + httpPort,
                "admission.host=127.0.0.1",
                "admission.port=" + webhookPort,
                "admission.certFile=" + own.sandbox.webhookCert(),
                "admission.keyFile=" + own.sandbox.webhookKey()),
            Stream.of(settings))
        .forEach(setting -> arguments.add("--set=" + setting));
  }

  /**
   * With the JVM flags of the image, or those in the file that the property {@code jvm.options}
   * names.
   */
  public Replica asShipped() {
    jvmOptions = List.of("@" + System.getProperty("jvm.options", "conf/jvm.options"));
    return this;
  }

  /** As shipped, and ending at once if it needs more heap than this. */
  public Replica withHeapMib(int most) {
    jvmOptions = List.of(asShipped().jvmOptions.get(0), "-Xmx" + most + "m", "-XX:MaxNewSize=16m");
    return this;
  }

  public Replica start() {
    try {
      jar = Jar.run(dir, jvmOptions, arguments).awaitOutput("Ready");
      return this;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public Jar jar() {
    return jar;
  }

  public boolean holdsTheLease() {
    var lease = own.admin.leases().inNamespace(Names.NAMESPACE).withName("berth").get();
    return lease != null
        && String.valueOf(lease.getSpec().getHolderIdentity()).endsWith(":" + webhookPort);
  }

  public String get(String path) {
    return Http.get(httpPort, path);
  }

  public String post(String path, String token, JsonObject body)
      throws IOException, InterruptedException {
    return HttpClient.newHttpClient()
        .send(
            HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + httpPort + path))
                .header("Authorization", "Bearer " + token)
                .header("Content-Type", "application/json")
                .POST(HttpRequest.BodyPublishers.ofString(body.encode()))
                .build(),
            HttpResponse.BodyHandlers.ofString())
        .body();
  }

  public void signal(String name) {
    Tools.run(Path.of("/bin/sh"), "", List.of("-c", "kill -" + name + " " + jar.process().pid()));
  }

  /** A figure of the kernel's, such as VmRSS. */
  public long statusMib(String name) {
    try (Stream<String> lines = Files.lines(Path.of("/proc/" + jar.process().pid() + "/status"))) {
      String line = lines.filter(each -> each.startsWith(name + ":")).findAny().orElseThrow();
      return Long.parseLong(line.replaceAll("\\D", "")) >> 10;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** What is reachable after a full collection. */
  public long heapMib() {
    List<String> histogram =
        Tools.run(
                Path.of(System.getProperty("java.home"), "bin", "jcmd"),
                "",
                List.of(Long.toString(jar.process().pid()), "GC.class_histogram"))
            .lines()
            .toList();
    String total = histogram.get(histogram.size() - 1);
    assertThat(total).startsWith("Total");
    return Long.parseLong(total.replaceFirst(".* ", "")) >> 20;
  }

  @Override
  public void close() {
    if (jar != null) {
      jar.kill();
    }
  }
}
