# W4 in mirtCAT. Prints CPU milliseconds per selection and the mean final standard error.
suppressMessages(library(mirtCAT))
arguments <- commandArgs(trailingOnly = TRUE)
bank <- read.csv(file.path(arguments[1], "bank_3pl.csv"))
attributes <- read.csv(file.path(arguments[1], "bank_3pl_attributes.csv"))
examinees <- as.integer(arguments[2])

model <- generate.mirt_object(data.frame(a1 = bank$a, d = -bank$a * bank$b, g = bank$c), "3PL")
steepest <- matrix(order(-bank$a)[1:40], nrow = 2)
groups <- rbind(t(outer(attributes$AREA, 1:5, "==")), t(outer(attributes$LEVEL, 1:3, "=="))) * 1
enemies <- t(apply(steepest, 2, function(pair) seq_len(nrow(bank)) %in% pair)) * 1
constraints <- data.frame(
  rbind(1, groups, groups, attributes$SECS, enemies),
  direction = c("==", rep(">=", 8), rep("<=", 8 + 1 + 20)),
  bound = c(30, rep(5, 5), rep(8, 3), rep(7, 5), rep(12, 3), 1800, rep(1, 20))
)
shadow <- function(design, person, test) {
  information <- computeCriteria(person = person, design = design, test = test, criteria = "MI")
  findNextItem(person = person, design = design, test = test, objective = information)
}

set.seed(1)
theta <- matrix(rnorm(examinees))
answers <- generate_pattern(model, theta)
design <- list(min_items = 30, max_items = 30, customNextItem = shadow, constr_fun = function(...) constraints)
time <- system.time(
  tests <- mirtCAT(mo = model, local_pattern = answers, method = "EAP", criteria = "MI", start_item = "MI", design = design)
)
cat(1000 * sum(time[1:2]) / (30 * examinees), mean(sapply(tests, function(test) test$SE_thetas[1])), "\n")
