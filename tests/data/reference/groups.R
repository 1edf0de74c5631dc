# Writes the groups_*.csv files beside it: made-up answers of three groups to overlapping forms, and mirt's fits.
library(mirt)
set.seed(1)

group <- rep(1:3, c(250, 350, 200))
theta <- rnorm(length(group), c(0, 0.7, 1.5)[group], c(1, 0.8, 1.2)[group])
slopes <- runif(14, 1, 2)
locations <- seq(-0.5, 2, length.out = 14)
answers <- sapply(1:14, function(item) {
  steps <- if (item %% 2) 0 else c(-0.7, 0.7)
  findInterval(theta - locations[item] + rlogis(length(theta)) / slopes[item], steps)
})
colnames(answers) <- paste0("Q", 1:14)
answers[group == 1, 9:14] <- NA
answers[group == 2, c(1:3, 12:14)] <- NA
answers[group == 3, 1:6] <- NA
write.csv(data.frame(answers, grade = group), "groups_answers.csv", row.names = FALSE, na = "", quote = FALSE)

for (model in c("graded", "gpcm")) {
  fit <- multipleGroup(
    answers, 1, factor(group), itemtype = ifelse(1:14 %% 2 == 1, "2PL", model),
    invariance = c("slopes", "intercepts", "free_means", "free_var"),
    quadpts = 121, TOL = 1e-7, verbose = FALSE, technical = list(NCYCLES = 20000, theta_lim = c(-8, 10))
  )
  found <- coef(fit, IRTpars = TRUE, simplify = TRUE)
  items <- data.frame(id = colnames(answers), round(found[[1]]$items[, c("a", "b", "b1", "b2")], 5))
  groups <- data.frame(
    mean = sapply(found, function(each) each$means), sd = sapply(found, function(each) sqrt(each$cov)),
    log_likelihood = extract.mirt(fit, "logLik")
  )
  write.csv(items, paste0("groups_", model, "_items.csv"), row.names = FALSE, na = "", quote = FALSE)
  write.csv(round(groups, 5), paste0("groups_", model, "_groups.csv"), row.names = FALSE, quote = FALSE)
}
cat(format(packageVersion("mirt")), R.version.string, "\n")
