package dev.berth.web;

import static dev.berth.testing.TestCluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.berth.testing.Tools;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.openqa.selenium.By;
import org.openqa.selenium.OutputType;
import org.openqa.selenium.WebDriverException;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;

/** Headless Chromium, 1280 pixels wide. */
final class Browser implements AutoCloseable {
  final ChromeDriver driver;

  Browser() {
    ChromeOptions options =
        new ChromeOptions()
            .setBinary(Tools.find("chromium").toFile())
            .addArguments(
                "--headless",
                "--window-size=1280,940",
                "--disable-gpu",
                "--disable-quic",
                "--disable-dev-shm-usage",
                "--no-first-run",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync");
    if ("root".equals(System.getProperty("user.name"))) {
      options.addArguments("--no-sandbox");
    }
    driver =
        new ChromeDriver(
            new ChromeDriverService.Builder()
                .usingDriverExecutable(Tools.find("chromedriver").toFile())
                .build(),
            options);
  }

  /** Waits until the page has all these texts. */
  void sees(String... texts) {
    eventually(() -> assertThat(text()).contains(texts));
  }

  void doesNotSee(String... texts) {
    eventually(() -> assertThat(text()).doesNotContain(texts));
  }

  Object run(String script) {
    return driver.executeScript(script);
  }

  /** Goes to an address within the page, as a link would. */
  void open(String view) {
    driver.executeScript("location.hash = arguments[0]", "#/" + view);
  }

  /** The texts of what a selector finds. */
  List<String> all(String selector) {
    return ((List<?>)
            driver.executeScript(
                "return [...document.querySelectorAll(arguments[0])].map(each => each.textContent.trim())",
                selector))
        .stream().map(String::valueOf).toList();
  }

  /** A headless window cannot be made as narrow as a phone. */
  void setWidth(int pixels) {
    driver.executeCdpCommand(
        "Emulation.setDeviceMetricsOverride",
        Map.of("width", pixels, "height", 800, "deviceScaleFactor", 1, "mobile", false));
  }

  String text() {
    return (String) driver.executeScript("return document.body.innerText");
  }

  WebElement find(String selector) {
    eventually(
        () -> assertThat(driver.findElements(By.cssSelector(selector))).as(selector).isNotEmpty());
    return driver.findElement(By.cssSelector(selector));
  }

  /** The element may be drawn again between finding and clicking it. */
  void click(String selector) {
    await()
        .ignoreExceptionsInstanceOf(WebDriverException.class)
        .atMost(Duration.ofMinutes(1))
        .untilAsserted(() -> find(selector).click());
  }

  void screenshot(Path file) throws IOException {
    Files.write(file, driver.getScreenshotAs(OutputType.BYTES));
  }

  @Override
  public void close() {
    driver.quit();
  }
}
