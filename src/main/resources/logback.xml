<configuration>
  <appender name="stderr" class="ch.qos.logback.core.ConsoleAppender">
    <target>System.err</target>
    <encoder>
      <!-- Messages quote users' text, which must not be able to forge a line or drive a terminal. -->
      <pattern>%d{yyyy-MM-dd'T'HH:mm:ss.SSSXXX} %-5level %logger{0} %replace(%msg){'\p{Cntrl}', ' '}%n</pattern>
    </encoder>
  </appender>
  <logger name="dev.berth" level="${BERTH_LOG_LEVEL:-INFO}"/>
  <!-- Closing the Kubernetes client right after its watches is harmless, and Netty logs it as an error. -->
  <logger name="io.netty.util.concurrent.DefaultPromise.rejectedExecution" level="OFF"/>
  <!-- The client warns of every alpha API, Berth's own included. -->
  <logger name="io.fabric8.kubernetes.client.dsl.internal.VersionUsageUtils" level="ERROR"/>
  <!-- Vert.x registers a gauge that two servers share once for each. -->
  <logger name="io.micrometer.core.instrument.MeterRegistry" level="ERROR"/>
  <!-- It warns once for each pooled connection that the server closes. A call that fails is logged anyway. -->
  <logger name="io.vertx.core.http.impl.HttpClientConnection" level="ERROR"/>
  <root level="WARN">
    <appender-ref ref="stderr"/>
  </root>
</configuration>
