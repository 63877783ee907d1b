package dev.berth.sandbox;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URI;
import java.net.URLConnection;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.Locale;
import java.util.function.Consumer;
import java.util.zip.GZIPInputStream;

/**
 * Downloads the programs that Kubernetes and etcd publish, and checks their SHA-256 sums.
 *
 * @param platform as Go spells it, such as {@code linux/amd64}
 */
record Releases(String kubernetesUrl, String etcdUrl, String platform) {
  static final String ETCD_VERSION = "3.6.5";

  private static final int TIMEOUT_MILLIS = 30_000;
  private static final int TAR_BLOCK = 512;

  static Releases official() {
    return new Releases(
        "https://dl.k8s.io/release",
        "https://github.com/etcd-io/etcd/releases/download",
        System.getProperty("os.name").toLowerCase(Locale.ROOT) + "/" + architecture());
  }

  static String architecture() {
    String arch = System.getProperty("os.arch");
    return switch (arch) {
      case "x86_64" -> "amd64";
      case "aarch64" -> "arm64";
      default -> arch;
    };
  }

  void download(Path bin, Consumer<String> progress) throws IOException {
    if (!platform.startsWith("linux/")) {
      throw new SandboxException(
          "Kubernetes publishes its servers for Linux only, and this is %s. %s"
              .formatted(platform, Programs.WAY_OUT));
    }
    for (String name : Programs.KUBERNETES) {
      String url =
          "%s/v%s/bin/%s/%s".formatted(kubernetesUrl, Programs.KUBERNETES_VERSION, platform, name);
      progress.accept("Downloading " + url);
      save(url, firstWord(text(url + ".sha256")), bin.resolve(name));
      makeExecutable(bin.resolve(name));
    }
    downloadEtcd(bin, progress);
  }

  private void downloadEtcd(Path bin, Consumer<String> progress) throws IOException {
    String release = etcdUrl + "/v" + ETCD_VERSION + "/";
    String folder = "etcd-v" + ETCD_VERSION + "-" + platform.replace('/', '-');
    String archive = folder + ".tar.gz";
    progress.accept("Downloading " + release + archive);
    String sum =
        text(release + "SHA256SUMS")
            .lines()
            .filter(line -> line.strip().endsWith(archive))
            .map(Releases::firstWord)
            .findFirst()
            .orElseThrow(() -> new IOException(release + "SHA256SUMS does not list " + archive));
    save(release + archive, sum, bin.resolve(archive));
    extract(bin.resolve(archive), folder + "/etcd", bin.resolve(Programs.ETCD));
    makeExecutable(bin.resolve(Programs.ETCD));
    Files.delete(bin.resolve(archive));
  }

  private static void save(String url, String expected, Path file) throws IOException {
    MessageDigest digest = sha256();
    try (InputStream in = open(url);
        OutputStream out = new DigestOutputStream(Files.newOutputStream(file), digest)) {
      in.transferTo(out);
    }
    String actual = HexFormat.of().formatHex(digest.digest());
    if (!actual.equalsIgnoreCase(expected)) {
      Files.delete(file);
      throw new SandboxException(
          "%s has the SHA-256 checksum %s, not the published %s. It was not installed."
              .formatted(url, actual, expected));
    }
  }

  /** A tar file is a run of one-block headers, each followed by its file padded to whole blocks. */
  private static void extract(Path archive, String member, Path file) throws IOException {
    try (InputStream tar = new GZIPInputStream(Files.newInputStream(archive))) {
      for (byte[] header = tar.readNBytes(TAR_BLOCK);
          header.length == TAR_BLOCK && header[0] != 0;
          header = tar.readNBytes(TAR_BLOCK)) {
        String name = new String(header, 0, 100, US_ASCII).trim();
        int size = Integer.parseInt(new String(header, 124, 12, US_ASCII).trim(), 8);
        if (name.equals(member)) {
          Files.write(file, tar.readNBytes(size));
          return;
        }
        tar.skipNBytes((long) size + Math.floorMod(-size, TAR_BLOCK));
      }
    }
    throw new IOException(archive.getFileName() + " does not hold " + member);
  }

  private static String text(String url) throws IOException {
    try (InputStream in = open(url)) {
      return new String(in.readAllBytes(), US_ASCII);
    }
  }

  /** Unlike the JDK's newer client, this one can time out a body that stalls halfway. */
  private static InputStream open(String url) throws IOException {
    URLConnection connection = URI.create(url).toURL().openConnection();
    connection.setConnectTimeout(TIMEOUT_MILLIS);
    connection.setReadTimeout(TIMEOUT_MILLIS);
    return connection.getInputStream();
  }

  private static String firstWord(String line) {
    return line.strip().split("\\s+", 2)[0];
  }

  private static void makeExecutable(Path file) throws IOException {
    Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rwxr-xr-x"));
  }

  private static MessageDigest sha256() {
    try {
      return MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException("Every JDK has SHA-256", e);
    }
  }
}
