package dev.berth.web;

import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Names;
import dev.berth.testing.TestCluster;
import dev.berth.testing.TestNode;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;

class BrowserIT {
  private static final String MARKUP = "<img src=x onerror=alert(1)>";

  @RegisterExtension final TestCluster cluster = new TestCluster();

  @Test
  void anOperatorSignsInWatchesAsksAndActsAndThePageOutlivesARestart() {
    try (Browser browser = new Browser()) {
      cluster.add(node("a", 2).inRack("a1")).start(TestNode.LEVELS);
      String port = "http.port=" + cluster.httpPort();
      browser.driver.get("http://127.0.0.1:" + cluster.httpPort() + "/");
      browser.find("#token").sendKeys("wrong", Keys.ENTER);
      browser.sees("Sign in with a Kubernetes token that is valid");
      browser.find("#token").sendKeys(cluster.tokenWith("berth-operator", true), Keys.ENTER);
      browser.sees("● Live", "rack a1", "0 of 2 GPUs used");
      browser.driver.executeScript("window.loadedOnce = true");

      cluster.add(pod("quarter").fraction("0.25"));
      assertThat(browser.find(".map .part.share").getDomAttribute("style"))
          .isEqualTo("height: 25%;");
      cluster.add(pod("big").gpus(2), pod("odd").gpus(1).annotated(Names.CLASS, MARKUP));
      browser.find("nav a[href='#/waiting']").sendKeys(Keys.ENTER);
      browser.sees("1 has less than 2 nvidia.com/gpu free", "class " + MARKUP + " does not exist");
      assertThat(browser.driver.findElements(By.cssSelector("main img"))).isEmpty();

      browser.click("a[href$='/big']");
      browser.sees("end pod " + cluster.namespace() + "/quarter on node a");
      browser.click(".heading button");
      browser.sees("Retry of pod " + cluster.namespace() + "/big has begun");
      browser.click("nav a[href='#/activity']");
      browser.sees(
          "asked by system:serviceaccount:" + cluster.namespace(), "Released", "placement");

      browser.click("nav a[href='#/what-if']");
      browser
          .find("#manifest")
          .sendKeys(
              "{apiVersion: v1, kind: Node, metadata: {name: extra}, status: {allocatable: {nvidia.com/gpu: 2}}}");
      browser.click("button.primary");
      eventually(
          () ->
              assertThat(browser.find("#forecast").getText())
                  .containsPattern("/big\\s+Placed\\s+extra"));

      browser.click("nav a[href='#/fleet']");
      cluster.stop();
      browser.sees("This page is stale");
      cluster.podNamed("quarter").delete();
      cluster.start(TestNode.LEVELS, port);
      browser.sees("● Live", "2 of 2 GPUs used");
      assertThat(browser.driver.executeScript("return window.loadedOnce")).isEqualTo(true);
      browser.find("#search").sendKeys("nothing-like-it");
      browser.sees("No node matches");
      assertThat(browser.driver.getCurrentUrl()).endsWith("#/fleet?q=nothing-like-it");
    }
  }
}
