# Fits made-up answers, and writes each table of parameters with the program's own probabilities at theta = 0.7.
suppressMessages({library(mirt); library(TAM)})
set.seed(1)
answers <- simdata(c(1, 1.4, 0.8, 1.7), outer(c(0, 0.6, -0.5, 0.3), c(1.4, 0, -1.2), "+"), 600, "graded")
keep <- function(name, table, curves) {
  write.csv(table, paste0(name, ".csv"))
  write.csv(data.frame(p = as.vector(curves)), paste0(name, "_curves.csv"), row.names = FALSE)
}
for (type in c("rsm", "grsm")) {
  fit <- mirt(answers, 1, type, verbose = FALSE)
  keep(paste0("mirt_", type), coef(fit, simplify = TRUE)$items, probtrace(fit, matrix(0.7)))
}
answers[, 2] <- pmin(answers[, 2], 1)
control <- list(nodes = seq(-5.3, 6.7, 0.5), progress = FALSE)
for (type in c("PCM", "GPCM", "2PL")) {
  fit <- if (type == "PCM") tam.mml(answers, control = control) else tam.mml.2pl(answers, irtmodel = type, control = control)
  curves <- t(fit$rprobs[, , 13])
  keep(paste0("tam_", tolower(type)), fit$item, curves[!is.na(curves) & curves > 0])
}
