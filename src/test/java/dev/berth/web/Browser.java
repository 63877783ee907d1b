package dev.berth.web;

import static dev.berth.testing.TestCluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.berth.testing.Tools;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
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
