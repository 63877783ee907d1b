package dev.berth.api;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.testing.Tools;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class GpuProbeTest {
  @TempDir Path dir;

  @Test
  void itFindsADriverThatIsMountedAsOnGke() throws IOException {
    Path program = Files.createDirectory(dir.resolve("bin")).resolve("nvidia-smi");
    Files.writeString(
        program, "#!/bin/sh\n[ \"$LD_LIBRARY_PATH\" = " + dir + "/lib64 ] && echo GPU-1234\n");
    Files.setPosixFilePermissions(program, PosixFilePermissions.fromString("rwx------"));
    Path message = dir.resolve("message");
    String script =
        GpuProbe.COMMAND
            .get(2)
            .replace(GpuProbe.GKE_DRIVER, dir.toString())
            .replace("/dev/termination-log", message.toString());

    Tools.run(Path.of("/usr/bin/env"), "", List.of("-i", "PATH=/nowhere", "/bin/sh", "-c", script));

    assertThat(new GpuProbe.Result(0, Files.readString(message)).gpuId()).contains("GPU-1234");
  }
}
