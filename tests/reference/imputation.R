# Writes trauma/mice.csv, the distributions of imputed values that tests/cohort/test_imputation.py expects.
# Run from this folder: Rscript imputation.R   (last run with R 4.2.2 and mice 3.15.0)
suppressMessages(library(mice))
d <- read.csv("trauma/simulated_patients.csv")

# "apart" imputes each outcome by itself, as we do. "together" is mice's default, with the outcome as one predictor.
impute <- function(rows) complete(mice(rows, m = 50, method = "pmm", maxit = 5, seed = 1, printFlag = FALSE), "long")
together <- impute(d)

rows <- list()
for (died in 0:1) {
  own <- d[d$died == died, ]
  ways <- list(apart = impute(own[names(own) != "died"]), together = together[together$died == died, ])
  for (how in names(ways)) for (variable in c("sbp", "spo2")) {
    x <- ways[[how]][[variable]][is.na(own[[variable]])]
    quantiles <- t(setNames(quantile(x, c(0.1, 0.25, 0.5, 0.75, 0.9)), paste0("q", c(10, 25, 50, 75, 90))))
    rows <- c(rows, list(data.frame(how, variable, died, mean = round(mean(x), 3), sd = round(sd(x), 3), quantiles)))
  }
}
write.csv(do.call(rbind, rows), "trauma/mice.csv", row.names = FALSE, quote = FALSE)
