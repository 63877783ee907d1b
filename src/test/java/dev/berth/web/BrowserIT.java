package dev.berth.web;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.Custom.claim;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Names;
import dev.berth.testing.Fault;
import dev.berth.testing.TestCluster;
import dev.berth.testing.TestNode;
import io.fabric8.kubernetes.api.model.NamespaceBuilder;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.openqa.selenium.Keys;
import org.openqa.selenium.WindowType;

/** The UI in a real browser, which all tests share because it is slow to start. */
class BrowserIT {
  private static final String MARKUP = "<img src=x onerror=alert(1)>";

  private static Browser browser;

  @RegisterExtension final TestCluster cluster = new TestCluster();

  @BeforeEach
  void openBrowser() {
    browser = browser == null ? new Browser() : browser;
    browser.setWidth(1280);
  }

  @AfterEach
  void leaveThePage() {
    if (browser != null) {
      browser.driver.manage().deleteAllCookies();
      browser.driver.get("about:blank");
    }
  }

  @AfterAll
  static void closeBrowser() {
    Optional.ofNullable(browser).ifPresent(Browser::close);
  }

  private String address() {
    return "http://127.0.0.1:" + cluster.httpPort() + "/";
  }

  private void signIn(String role, boolean everywhere) {
    browser.driver.get(address() + "#token=" + cluster.tokenWith(role, everywhere));
    browser.sees("● Live");
  }

  private void setNode(String name, String patch) {
    cluster.kubectl("patch", "node", name, "--subresource=status", "--type=merge", "-p", patch);
  }

  @Test
  void anOperatorSignsInAsksAndActsAndEveryPageOutlivesARestart() {
    String namespace = cluster.namespace();
    cluster
        .add(node("a", 2).inRack("a1"))
        .start(TestNode.LEVELS)
        .create(
            "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}, value: 9}");
    String port = "http.port=" + cluster.httpPort();
    browser.driver.get(address());
    browser.find("#token").sendKeys("wrong", Keys.ENTER);
    browser.sees("Sign in with a Kubernetes token that is valid");
    browser.find("#token").sendKeys(cluster.tokenWith("berth-operator", true), Keys.ENTER);
    browser.sees("● Live", "rack a1", "0 of 2 GPUs used");
    browser.run("window.loadedOnce = true");

    cluster.add(pod("quarter").fraction("0.25"));
    assertThat(browser.find(".map .part.share").getDomAttribute("style")).isEqualTo("height: 25%;");
    cluster.add(pod("big").gpus(2), pod("odd").gpus(1).annotated(Names.CLASS, MARKUP));
    browser.find("nav a[href='#/waiting']").sendKeys(Keys.ENTER);
    browser.sees("1 has less than 2 nvidia.com/gpu free", "class " + MARKUP + " does not exist");
    assertThat(browser.all("main img")).isEmpty();
    browser.click("a[href$='/big']");
    browser.sees("end pod " + namespace + "/quarter on node a");
    browser.click(".heading button");
    browser.sees("After the retry, pod " + namespace + "/big still waits: Capacity");
    cluster.add(node("b", 2).cordoned());
    browser.sees("uncordon node b");

    browser.open("node/absent");
    browser.sees("There is no such node");
    browser.click(".heading button");
    browser.sees("Refused: There is nothing to do");
    browser.open("activity");
    eventually(
        () ->
            assertThat(browser.text())
                .containsPattern("Retry\\s+Done\\s+pod \\S+/big\\s+asked by system:serviceaccount:")
                .containsPattern("Sync\\s+Refused\\s+node absent"));

    browser.open("what-if");
    browser.click("button.primary");
    browser.sees("There is nothing to try");
    String manifest =
        "{apiVersion: v1, kind: Pod, metadata: {name: new}, spec: {priorityClassName: urgent, containers: [{resources: {limits: {nvidia.com/gpu: 1}}}]}}";
    browser.find("#manifest").sendKeys(manifest);
    browser.click("button.primary");
    browser.sees("1 would be placed; 2 that wait already", "Waiting already");
    browser.open("holder/pod/" + namespace + "/big");
    browser.sees("uncordon node b");
    browser.driver.navigate().back();
    browser.sees("1 would be placed");
    assertThat(browser.find("#manifest").getDomProperty("value")).isEqualTo(manifest);

    browser.driver.navigate().forward();
    cluster.stop();
    browser.sees("This page is stale");
    cluster.podNamed("quarter").delete();
    cluster.start(TestNode.LEVELS, port);
    browser.sees("● Live", "/big is on node a");
    cluster.proxy().on(call -> !call.path().contains("leases"), Fault.hold(), Integer.MAX_VALUE);
    browser.sees("○ Stale", "the API server does not answer");
    cluster.proxy().clear();
    browser.sees("● Live");
    assertThat(browser.run("return window.loadedOnce")).isEqualTo(true);
  }

  @Test
  void aLiveChangeAndBackKeepFocusAndScroll() {
    cluster
        .add(node("a", 2))
        .start()
        .addAtOnce(IntStream.range(10, 34).mapToObj(i -> pod("s" + i).fraction("0.04")).toList());
    signIn("berth-viewer", true);
    browser.open("node/a");
    eventually(() -> assertThat(browser.all("tbody tr")).hasSize(24));
    String place =
        "const link = document.querySelector(\"td a[href$='/s30']\"); return [scrollY > 0, link === document.activeElement, Math.round(link.getBoundingClientRect().top)]";
    browser.run("document.querySelector(\"td a[href$='/s30']\").focus()");
    List<?> before = (List<?>) browser.run(place);
    assertThat(before.subList(0, 2)).isEqualTo(List.of(true, true));
    cluster.add(pod("s99").fraction("0.04"));
    browser.sees("/s99");
    assertThat(browser.run(place)).isEqualTo(before);

    browser.driver.switchTo().activeElement().sendKeys(Keys.ENTER);
    browser.sees("What it holds");
    browser.driver.navigate().back();
    browser.sees("/s99");
    assertThat(browser.run(place)).isEqualTo(List.of(true, false, before.get(2)));
  }

  @Test
  void troubleIsVisibleAndAClaimsPagesFollowItsUser() {
    String namespace = cluster.namespace();
    cluster.expectBreach("node faulty");
    Stream.of("faulty", "doomed", "host")
        .forEach(name -> cluster.add(node(name, 2).labelled("for", name)));
    cluster
        .start("claims.lossGrace=1s")
        .add(gpuClass("c").selecting("for", "doomed"), claim("own", "c", 1));
    cluster.add(
        pod("user").gpus(1).annotated(Names.CLAIMS, "own"),
        pod("holder").gpus(2).spec("nodeSelector: {for: faulty}"));
    Stream.of("g0", "g1")
        .forEach(
            name ->
                cluster.add(pod(name).inGang("g", 2).gpus(1).spec("nodeSelector: {for: host}")));
    Stream.of("user", "holder", "g0", "g1").forEach(cluster::awaitRunning);
    signIn("berth-viewer", true);
    browser.open("holder/claim/" + namespace + "/own");
    browser.sees("Attached", "used by pod user");
    browser.open("holder/pod/" + namespace + "/user");
    browser.sees("is on node doomed");
    cluster.podNamed("user").withGracePeriod(0).delete();
    browser.sees("there is no pod " + namespace + "/user");
    browser.doesNotSee("is on node");
    browser.open("holder/claim/" + namespace + "/own");
    browser.sees("Bound", "no user", "idle for");

    cluster.podNamed("g1").withGracePeriod(0).delete();
    browser.open("node/host");
    browser.sees("a vacant slot");
    setNode(
        "faulty",
        "{\"status\": {\"allocatable\": {\"nvidia.com/gpu\": \"0\"}, \"capacity\": {\"nvidia.com/gpu\": \"0\"}}}");
    setNode(
        "host", "{\"status\": {\"conditions\": [{\"type\": \"Ready\", \"status\": \"False\"}]}}");
    cluster.admin().nodes().withName("doomed").delete();
    browser.open("fleet");
    eventually(
        () ->
            assertThat(browser.all(".trouble li"))
                .map(line -> line.replaceAll("\\s+", " "))
                .anyMatch(line -> line.startsWith("Lost claim " + namespace + "/own"))
                .anyMatch(line -> line.startsWith("gang " + namespace + "/g a host has failed"))
                .contains("node faulty 2 held, 0 offered"));
    assertThat(browser.all(".map a[title*='/holder']")).hasSize(2);
    browser.open("gangs");
    browser.sees("a host has failed");
    assertThat(browser.all("main .badge.good")).isEmpty();
  }

  @Test
  void linksAndFiltersAreExactAndNothingOverflowsOnAPhone() {
    String own = cluster.namespace();
    String namesake = "ml-" + own;
    cluster
        .admin()
        .resource(new NamespaceBuilder().withNewMetadata().withName(namesake).endMetadata().build())
        .create();
    cluster.use(namesake);
    String first = "gke-training-gpu-pool-1a2b3c4d-x7k1";
    String second = first.replace("x7k1", "x7k2");
    cluster.add(
        node(first, 8).labelled("for", own),
        node(second, 8).labelled("for", namesake),
        node("tainted", 1).tainted("repair"),
        node("down", 1).notReady());
    cluster
        .start("fairness.recordEvery=500ms", "fairness.minRunTime=1h")
        .add(
            gpuClass("c"),
            budget("org").limit("total", 9),
            budget(own).spec("parent", "org").limit("total", 20).guaranteed("class/c", 1),
            budget(namesake).guaranteed("class/c", 15));
    Stream.of(own, namesake)
        .forEach(
            namespace ->
                cluster.add(
                    pod("p").in(namespace).gpus(2).spec("nodeSelector: {for: " + namespace + "}")));
    signIn("berth-viewer", true);
    browser.sees("4 of 18 GPUs used", "13 free", "Its GPUClass shows 12 free");
    cluster.add(pod("reclaims").gpus(8));
    browser.open("preemptions");
    browser.sees(own + "/p", "Reclaim", namesake + "/reclaims", "Planned");

    browser.open("budgets");
    browser.sees("2 of 20", "7 left under org", "guarantee 1, share");
    browser.find("#search").sendKeys("7 left under");
    eventually(() -> assertThat(browser.all("td a[href*=budget]")).containsExactly(own));
    browser.open("budgets");
    browser.click("a[href$='budget=org']");
    eventually(() -> assertThat(browser.all(".host > a")).containsExactly(first));
    String look = browser.find(".map .part").getDomAttribute("class");
    browser.open("fleet?colour=tenant");
    browser.driver.navigate().refresh();
    assertThat(browser.find(".map .part[title*=' " + own + "/']").getDomAttribute("class"))
        .isEqualTo(look);
    browser.find("#search").sendKeys(own + "/");
    eventually(() -> assertThat(browser.all(".host > a")).containsExactly(first));
    browser.open("fleet?show=sick");
    eventually(() -> assertThat(browser.all(".host > a")).containsExactly("down"));

    browser.setWidth(390);
    Map.of(
            "fleet",
            second,
            "budgets",
            "7 left",
            "waiting",
            "Preempting",
            "preemptions",
            "Planned",
            "activity",
            "placement",
            "node/" + first,
            "Holder",
            "holder/pod/" + namesake + "/reclaims",
            "Who makes way",
            "usage",
            "GPU-hours a day",
            "what-if",
            "Cordon a node",
            "tenant/" + own,
            "7 left")
        .forEach(
            (view, text) -> {
              browser.open(view);
              eventually(
                  () ->
                      assertThat(browser.find("main").getDomProperty("textContent"))
                          .contains(text));
              assertThat(
                      browser.run(
                          "return [...document.querySelectorAll('body *')].filter(each => each.getBoundingClientRect().right > 390 || each.matches('.host > a') && each.scrollWidth > each.clientWidth).map(each => each.outerHTML.slice(0, 200))"))
                  .as(view)
                  .isEqualTo(List.of());
            });
  }

  @Test
  void aTenantSeesOnlyItsOwnAndSigningOutEndsEveryTabAlsoWhileBerthIsDown() {
    String own = cluster.namespace();
    String other = cluster.newNamespace();
    cluster
        .add(node("a", 1))
        .start("fairness.recordEvery=500ms")
        .add(budget(own).limit("total", 2))
        .add(pod("secret").in(other).gpus(1));
    eventually(() -> assertThat(cluster.berth("usage").out()).contains(other));
    cluster.add(pod("p").gpus(1));
    signIn("view", false);
    browser.sees("Namespace " + own, "0 of 2", "2 left");
    eventually(() -> assertThat(browser.all("td[data-label=Position]")).containsExactly("1"));
    browser.click("a[href$='/p']");
    browser.sees("Ahead of it: 0", "unknown without the right");
    browser.open("what-if");
    browser
        .find("#manifest")
        .sendKeys(
            "{apiVersion: v1, kind: Pod, metadata: {name: q}, spec: {containers: [{resources: {limits: {nvidia.com/gpu: 3}}}]}}");
    browser.click("button.primary");
    browser.sees("it needs 3 under total");
    String ask =
        "Promise.all(arguments[0].map(path => fetch('api/' + path).then(async reply => reply.status + await reply.text()))).then(arguments[1])";
    assertThat(
            (List<?>)
                browser.driver.executeAsyncScript(
                    ask,
                    Stream.of("tenant?", "usage?", "why?kind=pod&name=p&")
                        .map(path -> path + "namespace=" + own)
                        .toList()))
        .hasSize(3)
        .allSatisfy(
            reply -> assertThat((String) reply).startsWith("200").doesNotContain(other, "secret"));
    assertThat(
            (List<?>)
                browser.driver.executeAsyncScript(
                    ask,
                    List.of(
                        "tenant?namespace=" + other,
                        "usage",
                        "why?kind=pod&name=secret&namespace=" + other)))
        .hasSize(3)
        .allSatisfy(reply -> assertThat((String) reply).startsWith("403"));

    String address = address();
    String port = "http.port=" + cluster.httpPort();
    String firstTab = browser.driver.getWindowHandle();
    browser.driver.switchTo().newWindow(WindowType.TAB);
    signIn("berth-viewer", true);
    cluster.stop();
    browser.click("#user button");
    browser.sees("A Kubernetes token");
    browser.driver.close();
    browser.driver.switchTo().window(firstTab);
    browser.sees("A Kubernetes token");
    cluster.start(port);
    browser.driver.get(address);
    browser.sees("A Kubernetes token");
    assertThat(browser.driver.manage().getCookieNamed(Access.COOKIE)).isNull();
  }
}
