package dev.berth.cli;

import static java.util.Objects.requireNonNullElse;

import dev.berth.admission.AdmissionVerticle;
import dev.berth.api.KaiNames;
import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import dev.berth.config.ConfigException;
import dev.berth.config.Settings;
import dev.berth.core.model.Key;
import dev.berth.core.planning.SchedulerConfig;
import dev.berth.election.ElectionVerticle;
import dev.berth.election.NoElectionVerticle;
import dev.berth.election.SoleInstallation;
import dev.berth.intake.IntakeVerticle;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.Connections;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.client.Reply;
import dev.berth.kube.client.Transport;
import dev.berth.observing.ObservingVerticle;
import dev.berth.placement.PlacementVerticle;
import dev.berth.registration.RegistrationVerticle;
import dev.berth.web.WebVerticle;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.micrometer.core.instrument.config.MeterFilter;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import io.smallrye.mutiny.infrastructure.Infrastructure;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.VerticleBase;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.file.FileSystemOptions;
import io.vertx.micrometer.Label;
import io.vertx.micrometer.MicrometerMetricsFactory;
import io.vertx.micrometer.MicrometerMetricsOptions;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.EnumSet;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A running Berth: the verticles, wired to one bus and one cluster. */
public final class Controller implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Controller.class);
  private static final long CLOSE_SECONDS = 10;
  private static final long RESIGN_SECONDS = 3;
  private static final Duration REVIEWS_END = Duration.ofSeconds(3);

  private final KubernetesClient client;
  private final Transport transport;
  private final PrometheusMeterRegistry meters =
      new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
  private final Vertx vertx;
  private final Bus bus;
  private final IntakeVerticle intake;
  private final WebVerticle web;
  private final Leadership leadership;
  private final @Nullable ElectionVerticle election;
  private final AtomicBoolean closed = new AtomicBoolean();
  private final boolean observes;
  private final boolean storesDays;
  private volatile boolean standing;
  private volatile boolean servingWebhook;

  private Controller(Settings settings, Setup setup, KubernetesClient client) {
    this.client = client;
    observes = settings.observes();
    storesDays = setup.role() != SchedulerConfig.Role.ONLY_BINDING;
    // Micrometer's names for these break Prometheus' conventions.
    meters
        .config()
        .meterFilter(
            MeterFilter.deny(
                id ->
                    Set.of("jvm.compilation.time", "process.cpu.time", "system.cpu.count")
                        .contains(id.getName())));
    transport = new Transport(client, settings.api(), meters);
    // Labels are listed, so that no GPU group's address becomes one.
    MicrometerMetricsOptions metrics =
        new MicrometerMetricsOptions()
            .setEnabled(true)
            .setJvmMetricsEnabled(true)
            .setRegistryName(UUID.randomUUID().toString())
            .setLabels(
                EnumSet.of(Label.HTTP_ROUTE, Label.HTTP_CODE, Label.POOL_TYPE, Label.POOL_NAME));
    FileSystemOptions files =
        new FileSystemOptions().setClassPathResolvingEnabled(false).setFileCachingEnabled(false);
    vertx =
        Vertx.builder()
            .with(
                new VertxOptions()
                    .setEventLoopPoolSize(8)
                    .setMetricsOptions(metrics)
                    .setFileSystemOptions(files))
            .withMetrics(new MicrometerMetricsFactory(meters))
            .build();
    bus = new Bus(vertx);
    Key named = setup.lease();
    Key lease =
        named == null || !named.namespace().isEmpty()
            ? named
            : new Key(requireNonNullElse(client.getNamespace(), KaiNames.SCHEDULER), named.name());
    intake = new IntakeVerticle(bus, transport, settings, setup.role(), lease);
    leadership = new Leadership(vertx, bus, transport, settings, setup.role(), meters);
    web =
        new WebVerticle(
            bus,
            setup.listeners(),
            meters,
            leadership::leading,
            setup.role() == SchedulerConfig.Role.ONLY_BINDING
                ? null
                : new WebVerticle.Ui(settings, transport));
    election =
        lease == null
            ? null
            : new ElectionVerticle(
                bus,
                transport,
                lease,
                settings.election().duration(),
                identity(settings, setup),
                leadership);
  }

  /**
   * Starts serving and watching. It decides nothing until {@link #synced}.
   *
   * @throws ConfigException if the settings name something that cannot be used
   * @throws CommandFailure if the cluster cannot be reached or a port is taken
   */
  public static Controller start(
      Settings settings, @Nullable Path kubeconfig, @Nullable String context) {
    return start(settings, Setup.of(settings), kubeconfig, context);
  }

  static Controller start(
      Settings settings, Setup setup, @Nullable Path kubeconfig, @Nullable String context) {
    Infrastructure.setCanCallerThreadBeBlockedSupplier(() -> !Context.isOnEventLoopThread());
    requireCertificate(settings.admission());
    Controller controller = new Controller(settings, setup, connect(settings, kubeconfig, context));
    try {
      controller.requireCluster();
      controller.requireAlone();
      controller.deploy(settings, setup);
      return controller;
    } catch (RuntimeException e) {
      controller.close();
      throw e;
    }
  }

  /** Completes when the ledger has been built from the cluster. */
  public CompletableFuture<Void> synced() {
    return intake.synced().toCompletionStage().toCompletableFuture();
  }

  /** Completes when this replica first decides, or has begun to observe. */
  public CompletableFuture<Void> leading() {
    return observes ? synced() : leadership.firstLed();
  }

  public int httpPort() {
    return web.port();
  }

  /** Stops at once, and hands over. Whatever was under way is picked up by the next leader. */
  @Override
  public void close() {
    close(REVIEWS_END);
  }

  /** The same, with this long for the webhook's reviews to end. */
  public void close(Duration reviewsEnd) {
    if (closed.getAndSet(true)) {
      return;
    }
    storeUsage();
    try {
      if (election != null && standing) {
        election.resign().await(RESIGN_SECONDS, TimeUnit.SECONDS);
      }
    } catch (TimeoutException e) {
      LOG.warn("The Lease could not be given up, and has to run out");
    }
    try {
      if (servingWebhook) {
        bus.ask(Addresses.CLOSE_WEBHOOK, reviewsEnd, REVIEWS_END.multipliedBy(2))
            .otherwise(false)
            .await();
      }
      vertx.close().await(CLOSE_SECONDS, TimeUnit.SECONDS);
    } catch (TimeoutException e) {
      LOG.warn("Not all verticles stopped within {} s", CLOSE_SECONDS);
    }
    transport.close();
    client.close();
    meters.close();
  }

  /** The next leader cannot tell what pods that have ended since the last record had used. */
  private void storeUsage() {
    if (leadership.leading()) {
      Duration patience = Duration.ofSeconds(RESIGN_SECONDS);
      Future.join(
              bus.ask(Addresses.LAST_REPORTS, true, patience)
                  .compose(reports -> bus.ask(Addresses.PUBLISH_NOW, reports, patience)),
              storesDays
                  ? bus.ask(Addresses.STORE_USAGE, true, patience)
                  : Future.succeededFuture())
          .map(true)
          .onFailure(
              failure ->
                  LOG.warn("The latest GPU-hours could not be stored: {}", failure.getMessage()))
          .otherwise(false)
          .await();
    }
  }

  /** Each verticle starts after those that it sends to, so no message finds its address empty. */
  private void deploy(Settings settings, Setup setup) {
    deploy(new PlacementVerticle(bus, settings, setup.role(), meters));
    if (settings.servesWebhook()) {
      deploy(
          new AdmissionVerticle(
              bus,
              context -> KubeApi.urgent(transport, context, settings.api().maxInFlight()),
              settings));
      servingWebhook = true;
    }
    if (settings.admission().enabled() && !settings.observes()) {
      deploy(new RegistrationVerticle(bus, transport, settings.admission()));
    }
    deploy(web);
    // After the servers: a second Berth on this machine fails on its ports before it decides
    // anything.
    if (election != null) {
      deploy(election);
      standing = true;
    }
    deploy(intake);
    if (settings.observes()) {
      LOG.info("Only observing: nothing is gated or written");
      deploy(new ObservingVerticle(bus, settings, meters));
    } else if (election == null) {
      deploy(new NoElectionVerticle(bus, leadership));
    }
  }

  /**
   * A port that this process listens on proves that the last one with its identity has ended, so a
   * restart need not wait for the Lease to run out.
   */
  private static String identity(Settings settings, Setup setup) {
    Stream<Settings.Listener> webhook =
        Stream.of(settings.admission())
            .filter(Settings.Admission::enabled)
            .map(Settings.Admission::listener);
    String host;
    try {
      host = InetAddress.getLocalHost().getHostName();
    } catch (UnknownHostException e) {
      return UUID.randomUUID().toString();
    }
    return host
        + "_"
        + Stream.concat(webhook, setup.listeners().stream())
            .filter(listener -> listener.port() != 0)
            .map(listener -> listener.host() + ":" + listener.port())
            .findFirst()
            .orElse(UUID.randomUUID().toString());
  }

  private void deploy(VerticleBase verticle) {
    try {
      vertx.deployVerticle(verticle).toCompletionStage().toCompletableFuture().join();
    } catch (CompletionException e) {
      throw new CommandFailure(String.valueOf(requireNonNullElse(e.getCause(), e).getMessage()));
    }
  }

  private void requireCluster() {
    Reply reply = transport.send(Call.get("/api")).join();
    if (!reply.ok()) {
      throw new CommandFailure(
          "cannot use the cluster at " + client.getMasterUrl() + ": " + reply.message());
    }
  }

  /** Any other failure is left to the watches, which say what is wrong and go on trying. */
  private void requireAlone() {
    Throwable failure =
        observes
            ? null
            : leadership
                .sole(SoleInstallation::check)
                .<Throwable>transform(done -> Future.succeededFuture(done.cause()))
                .await();
    if (failure instanceof SoleInstallation.TakenException) {
      throw new CommandFailure(String.valueOf(failure.getMessage()));
    }
  }

  static KubernetesClient connect(
      Settings settings, @Nullable Path kubeconfig, @Nullable String context) {
    try {
      return Connections.open(
          kubeconfig != null ? kubeconfig : settings.kubeconfig(),
          context,
          settings.api().watchSilence());
    } catch (IllegalArgumentException | KubernetesClientException e) {
      throw new ConfigException(String.valueOf(e.getMessage()));
    }
  }

  private static void requireCertificate(Settings.Admission admission) {
    if (admission.enabled() && !admission.usesSecret()) {
      requireFile("admission.certFile", admission.certFile());
      requireFile("admission.keyFile", admission.keyFile());
    }
  }

  private static void requireFile(String key, @Nullable Path file) {
    if (file == null || !Files.isReadable(file)) {
      throw new ConfigException(
          "%s %s; give both files, or neither to have the certificate in a Secret"
              .formatted(key, file == null ? "is empty" : file + " cannot be read"));
    }
  }
}
