package dev.berth.config;

import static java.util.Objects.requireNonNull;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.snakeyaml.engine.v2.api.Dump;
import org.snakeyaml.engine.v2.api.DumpSettings;
import org.snakeyaml.engine.v2.api.Load;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.common.FlowStyle;
import org.snakeyaml.engine.v2.exceptions.MarkedYamlEngineException;
import org.snakeyaml.engine.v2.exceptions.YamlEngineException;
import org.snakeyaml.engine.v2.schema.CoreSchema;

/** Reads YAML settings into maps. */
final class ConfigFile {
  private static final int MAX_BYTES = 1 << 20;

  private ConfigFile() {}

  static Map<?, ?> defaults() {
    try (InputStream in = ConfigFile.class.getResourceAsStream("/conf/berth.yaml")) {
      return read(requireNonNull(in, "the jar has no defaults"), "the default settings");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static Map<?, ?> read(Path file) {
    try (InputStream in = Files.newInputStream(file)) {
      return read(in, file.toString());
    } catch (NoSuchFileException e) {
      throw new ConfigException(file + ": no such file");
    } catch (IOException e) {
      throw new ConfigException(file + ": cannot be read: " + e.getMessage());
    }
  }

  static String write(Map<String, Object> settings) {
    return new Dump(
            DumpSettings.builder()
                .setSchema(new CoreSchema())
                .setDefaultFlowStyle(FlowStyle.BLOCK)
                .build())
        .dumpToString(settings);
  }

  /** One value in YAML or JSON. */
  static @Nullable Object parse(String text, String source) {
    return parse(text.getBytes(StandardCharsets.UTF_8), source);
  }

  private static Map<?, ?> read(InputStream in, String source) throws IOException {
    byte[] bytes = in.readNBytes(MAX_BYTES + 1);
    if (bytes.length > MAX_BYTES) {
      throw new ConfigException(source + ": is larger than the limit of 1 MiB");
    }
    Object document = parse(bytes, source);
    if (document == null) {
      return Map.of();
    }
    if (document instanceof Map<?, ?> map) {
      return map;
    }
    throw new ConfigException(source + ": must be a YAML mapping of settings");
  }

  private static @Nullable Object parse(byte[] bytes, String source) {
    Load load = new Load(LoadSettings.builder().setSchema(new CoreSchema()).build());
    try {
      Object found = null;
      for (Object document : load.loadAllFromInputStream(new ByteArrayInputStream(bytes))) {
        if (document != null && found != null) {
          throw new ConfigException(source + ": has more than one YAML document");
        }
        found = document == null ? found : document;
      }
      return found;
    } catch (MarkedYamlEngineException e) {
      String line = e.getProblemMark().map(mark -> ":" + (mark.getLine() + 1)).orElse("");
      throw new ConfigException(source + line + ": " + e.getProblem());
    } catch (YamlEngineException e) {
      boolean encoding = e.getCause() instanceof CharacterCodingException;
      throw new ConfigException(source + ": " + (encoding ? "is not UTF-8 text" : e.getMessage()));
    } catch (StackOverflowError e) {
      throw new ConfigException(source + ": is nested too deeply");
    }
  }
}
