# W5 in mirtCAT, by MAP, which is its quickest. Prints tests per CPU second, mean length and RMSE.
suppressMessages(library(mirtCAT))
arguments <- commandArgs(trailingOnly = TRUE)
parameters <- read.csv(arguments[1], row.names = 1)
covariance <- as.matrix(read.csv(arguments[2], row.names = 1))
examinees <- as.integer(arguments[3])

model <- generate.mirt_object(parameters, "graded", latent_covariance = covariance)
set.seed(1)
theta <- matrix(rnorm(3 * examinees), ncol = 3) %*% chol(covariance)
answers <- generate_pattern(model, theta)
design <- list(min_SEM = 0.3, min_items = 3, max_items = 36)
time <- system.time(
  tests <- mirtCAT(mo = model, local_pattern = answers, method = "MAP", criteria = "APrule", start_item = "APrule", design = design)
)
estimates <- t(sapply(tests, function(test) test$thetas))
lengths <- sapply(tests, function(test) length(test$items_answered))
cat(examinees / sum(time[1:2]), mean(lengths), sqrt(mean((estimates - theta)^2)), "\n")
