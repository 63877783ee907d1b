package dev.berth.bus;

import java.util.List;

/**
 * Why a kind is not being followed.
 *
 * @param blocking whether nothing is decided meanwhile
 */
public record WatchProblem(String resource, String message, boolean blocking) {
  public static List<String> blocking(List<WatchProblem> problems) {
    return problems.stream().filter(WatchProblem::blocking).map(WatchProblem::message).toList();
  }
}
