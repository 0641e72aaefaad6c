# Writes trauma/mgcv_*.csv, the additive models that tests/stats/test_additive.py expects.
# Run from this folder: Rscript additive.R   (last run with R 4.2.2 and mgcv 1.8.41)
suppressMessages(library(mgcv))
d <- na.omit(read.csv("trauma/simulated_patients.csv"))
numbers <- c("age", "pulse", "sbp", "spo2")

fit <- function(basis) {
  smooths <- sprintf("s(%s%s)", numbers, basis)
  gam(reformulate(c("follows_commands", smooths), "died"), binomial, d, method = "REML")
}
ps <- fit(', bs = "ps", k = 20')
terms <- predict(ps, type = "terms", se.fit = TRUE)
default_terms <- predict(fit(""), type = "terms")

curves <- do.call(rbind, lapply(numbers, function(name) {
  rows <- match(sort(unique(d[[name]])), d[[name]])
  term <- sprintf("s(%s)", name)
  data.frame(
    variable = name, value = d[[name]][rows], log_odds = round(terms$fit[rows, term], 5),
    error = round(terms$se.fit[rows, term], 5), default_basis = round(default_terms[rows, term], 5)
  )
}))
write.csv(curves, "trauma/mgcv_curves.csv", row.names = FALSE, quote = FALSE)

whole <- data.frame(
  mean_log_odds = mean(predict(ps)), follows_commands = coef(ps)[["follows_commands"]], deviance = deviance(ps),
  t(setNames(summary(ps)$edf, paste0("edf_", numbers)))
)
write.csv(round(whole, 5), "trauma/mgcv_fit.csv", row.names = FALSE, quote = FALSE)
