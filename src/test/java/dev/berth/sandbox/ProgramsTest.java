package dev.berth.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ProgramsTest {
  private static final String BINARIES = "/k8s/v1.34.3/bin/linux/amd64/";
  private static final String ETCD = "etcd-v3.6.5-linux-amd64";

  @TempDir Path tmp;
  private final Map<String, byte[]> site = new ConcurrentHashMap<>();
  private final List<String> fetched = new CopyOnWriteArrayList<>();
  private final Map<String, String> env = new HashMap<>();
  private HttpServer server;
  private Children children;

  @BeforeEach
  void serveReleases() throws Exception {
    for (String name : Programs.KUBERNETES) {
      site.put(BINARIES + name, name.getBytes(UTF_8));
      site.put(BINARIES + name + ".sha256", sum(name.getBytes(UTF_8)).getBytes(UTF_8));
    }
    byte[] archive = etcdArchive();
    site.put("/etcd/v3.6.5/" + ETCD + ".tar.gz", archive);
    site.put(
        "/etcd/v3.6.5/SHA256SUMS",
        ("00  other.zip\n" + sum(archive) + "  " + ETCD + ".tar.gz\n").getBytes(UTF_8));
    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext(
        "/",
        exchange -> {
          String path = exchange.getRequestURI().getPath();
          fetched.add(path);
          exchange.sendResponseHeaders(site.containsKey(path) ? 200 : 404, 0);
          exchange.getResponseBody().write(site.getOrDefault(path, new byte[0]));
          exchange.close();
        });
    server.start();
    children = new Children(tmp);
    env.put("XDG_CACHE_HOME", tmp.resolve("cache").toString());
    env.put("PATH", tmp.resolve("path").toString());
  }

  @AfterEach
  void stop() {
    server.stop(0);
    children.close();
  }

  @Test
  void theCacheFollowsXdgAndThenHome() {
    assertThat(SandboxOptions.defaultDir(Map.of("HOME", "/h", "XDG_CACHE_HOME", "/x")))
        .hasToString("/x/berth/sandbox");
    assertThat(SandboxOptions.defaultDir(Map.of("HOME", "/h")))
        .hasToString("/h/.cache/berth/sandbox");
  }

  @Test
  void theNamedDirectoryComesBeforePathAndNeitherCausesAnInstall() throws IOException {
    env.put("BERTH_K8S_BIN", tmp.resolve("named").toString());
    Path etcd = Scripts.write(tmp.resolve("named"), "etcd", "");
    Scripts.write(tmp.resolve("path"), "etcd", "");
    Path kubectl = Scripts.write(tmp.resolve("path"), "kubectl", "");

    assertThat(find("etcd")).isEqualTo(etcd);
    assertThat(find("kubectl")).isEqualTo(kubectl);
    assertThat(fetched).isEmpty();
  }

  @Test
  void twoSandboxesThatMissAProgramDownloadItOnce() {
    CompletableFuture<Path> other = CompletableFuture.supplyAsync(() -> find("kubectl"));

    assertThat(find("etcd")).isExecutable().hasContent("the etcd");
    assertThat(other.join()).isExecutable().hasContent("kubectl");
    assertThat(fetched).containsExactlyInAnyOrderElementsOf(site.keySet());
  }

  @Test
  void aWrongChecksumIsRefusedAndWhatCameBeforeItDoesNotCountAsInstalled() {
    site.put(BINARIES + "kubectl", "damaged".getBytes(UTF_8));

    for (String name : List.of("kubectl", "kube-apiserver")) {
      assertThatThrownBy(() -> find(name))
          .isInstanceOf(SandboxException.class)
          .hasMessageContainingAll("kubectl", "checksum");
    }

    site.put(BINARIES + "kubectl", "kubectl".getBytes(UTF_8));
    assertThat(find("kubectl")).hasContent("kubectl");
  }

  @Test
  void aFailedDownloadNamesTheFileAndTheWayOut() {
    site.remove(BINARIES + "kube-scheduler");

    assertThatThrownBy(() -> find("etcd"))
        .isInstanceOf(SandboxException.class)
        .hasMessageContainingAll(BINARIES + "kube-scheduler", "BERTH_K8S_BIN");
  }

  @Test
  void condaIsPreferredAndItsFailedInstallIsDoneAgain() throws IOException {
    String install =
        """
        mkdir -p "$4/bin" && cd "$4/bin"
        for p in etcd kube-apiserver kube-scheduler kube-controller-manager kubectl; do
          echo "$*" > $p; chmod +x $p
        done
        """;
    Scripts.write(tmp.resolve("path"), "mamba", install + "echo disk full; exit 3");
    assertThatThrownBy(() -> find("etcd"))
        .hasMessageContainingAll("mamba exited with code 3", "disk full");
    assertThatThrownBy(() -> find("etcd")).hasMessageContaining("disk full");

    Scripts.write(tmp.resolve("path"), "mamba", install);
    assertThat(find("etcd"))
        .content()
        .contains("--override-channels --channel conda-forge kubernetes-server=1.34.3");
    assertThat(fetched).isEmpty();
  }

  private Path find(String name) {
    String url = Ports.url(server.getAddress().getPort()).replace("https", "http");
    Releases releases = new Releases(url + "/k8s", url + "/etcd", "linux/amd64");
    return new Programs(env, children, releases, line -> {}).find(name);
  }

  private byte[] etcdArchive() throws Exception {
    Path folder = Files.createDirectories(tmp.resolve(ETCD));
    Files.writeString(folder.resolve("etcdctl"), "x".repeat(700));
    Files.writeString(folder.resolve("etcd"), "the etcd");
    return new ProcessBuilder("tar", "czf", "-", ETCD + "/etcdctl", ETCD + "/etcd")
        .directory(tmp.toFile())
        .start()
        .getInputStream()
        .readAllBytes();
  }

  private static String sum(byte[] content) throws Exception {
    return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(content));
  }
}
