package dev.berth.sandbox;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** A sandbox's directory, locked against a second sandbox. It may hold a user's files too. */
final class StateDir implements AutoCloseable {
  private static final String LOCK = "sandbox.lock";
  private static final String ADMIN_KUBECONFIG = "kubeconfig";
  private static final String BERTH_KUBECONFIG = "berth.kubeconfig";
  private static final String TENANT_KUBECONFIG = "tenant.kubeconfig";
  private static final String CONTROL_PLANE = "control-plane";
  private static final List<String> OWN =
      List.of(ADMIN_KUBECONFIG, BERTH_KUBECONFIG, TENANT_KUBECONFIG, CONTROL_PLANE);

  // Closing any channel to a file drops the whole process's lock on it, so a second sandbox in
  // this JVM has to be turned away before it opens the lock file.
  private static final Set<Path> HELD = ConcurrentHashMap.newKeySet();

  private final Path root;
  private final FileChannel lock;

  private StateDir(Path root, FileChannel lock) {
    this.root = root;
    this.lock = lock;
  }

  static StateDir lock(Path dir) {
    try {
      Path root = Files.createDirectories(dir).toRealPath();
      refuseForeignFiles(root);
      if (!HELD.add(root)) {
        throw inUse(root);
      }
      try {
        return new StateDir(root, lockFile(root));
      } catch (IOException | SandboxException e) {
        HELD.remove(root);
        throw e;
      }
    } catch (IOException e) {
      throw new SandboxException("Cannot use " + dir + " as the sandbox's directory: " + e, e);
    }
  }

  private static FileChannel lockFile(Path root) throws IOException {
    FileChannel channel = FileChannel.open(root.resolve(LOCK), CREATE, WRITE);
    if (channel.tryLock() == null) {
      channel.close();
      throw inUse(root);
    }
    return channel;
  }

  /** The lock file is never removed, so it also tells that a sandbox wrote the other files. */
  private static void refuseForeignFiles(Path root) {
    for (String name : OWN) {
      Path file = root.resolve(name);
      if (Files.exists(file, LinkOption.NOFOLLOW_LINKS) && !Files.exists(root.resolve(LOCK))) {
        throw new SandboxException(
            file + " was not written by a sandbox. Move it, or choose another --dir.");
      }
    }
  }

  private static SandboxException inUse(Path root) {
    return new SandboxException(
        "Another sandbox is running in " + root + ". Stop it, or choose another --dir.");
  }

  /** Removes what an earlier sandbox left, and nothing else. */
  void reset() throws IOException {
    for (String name : OWN) {
      deleteTree(root.resolve(name));
    }
    Files.createDirectory(
        root.resolve(CONTROL_PLANE),
        PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    Files.createDirectories(logs());
  }

  Path adminKubeconfig() {
    return root.resolve(ADMIN_KUBECONFIG);
  }

  Path tenantKubeconfig() {
    return root.resolve(TENANT_KUBECONFIG);
  }

  Path berthKubeconfig() {
    return root.resolve(BERTH_KUBECONFIG);
  }

  Path logs() {
    return root.resolve("logs");
  }

  /** A file of the control plane's, in a directory that only this user can enter. */
  Path internal(String name) {
    return root.resolve(CONTROL_PLANE).resolve(name);
  }

  static Path writePrivate(Path file, String content) throws IOException {
    Files.createFile(
        file, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
    return Files.writeString(file, content);
  }

  static void deleteTree(Path top) throws IOException {
    if (!Files.exists(top, LinkOption.NOFOLLOW_LINKS)) {
      return;
    }
    try (Stream<Path> tree = Files.walk(top)) {
      for (Path path : tree.sorted(Comparator.reverseOrder()).toList()) {
        Files.delete(path);
      }
    }
  }

  @Override
  public void close() {
    try {
      lock.close();
    } catch (IOException e) {
      throw new SandboxException("Cannot unlock " + root + ": " + e, e);
    } finally {
      HELD.remove(root);
    }
  }
}
