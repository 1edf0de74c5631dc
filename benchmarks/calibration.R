# Calibration in R's mirt. Arguments: a CSV file of answers, the item type, and the log-likelihood to reach or "joint".
# Prints CPU seconds without and with standard errors, the log-likelihood, and then the points or the correlations.
suppressMessages(library(mirt))
arguments <- commandArgs(trailingOnly = TRUE)
answers <- read.csv(arguments[1])

timed <- function(model, ...) {
  time <- system.time(fit <- suppressWarnings(mirt(answers, model, arguments[2], verbose = FALSE, ...)))
  list(seconds = sum(time[1:2]), fit = fit, log_likelihood = extract.mirt(fit, "logLik"))
}
fastest <- function(...) min(timed(1, ...)$seconds, timed(1, ...)$seconds)

if (arguments[3] == "joint") {
  # Each item's name ends in its trait.
  traits <- sub(".*_", "", names(answers))
  lines <- sapply(c("D", "A", "S"), function(trait) paste(trait, "=", toString(which(traits == trait))))
  run <- timed(mirt.model(paste(c(lines, "COV = D*A*S"), collapse = "\n")))
  covariance <- coef(run$fit, simplify = TRUE)$cov
  cat(run$seconds, "nan", sprintf("%.3f", c(run$log_likelihood, covariance[lower.tri(covariance)])), "\n")
} else {
  for (points in c(21, 31, 41, 61, 81, 121)) {
    run <- timed(1, quadpts = points)
    if (abs(run$log_likelihood - as.numeric(arguments[3])) < as.numeric(arguments[4])) break
  }
  cat(fastest(quadpts = points), fastest(quadpts = points, SE = TRUE), sprintf("%.3f", run$log_likelihood), points, "\n")
}
