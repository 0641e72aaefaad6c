# The R peers of the trauma benchmark. Reads the folder that benchmarks/trauma.py fills, and prints JSON.
suppressPackageStartupMessages({library(mgcv); library(pROC)})
folder <- commandArgs(TRUE)[1]
read <- function(name) read.csv(file.path(folder, name), colClasses = "numeric")
seconds <- function(job) system.time(job)[["elapsed"]]

train <- read("train.csv")
additive <- seconds(bam(died ~ follows_commands + s(age) + s(pulse) + s(sbp) + s(spo2),
                        family = binomial, data = train, discrete = TRUE))
scores <- read("scores.csv")
paired <- seconds({
  curves <- lapply(scores[-1], function(score) roc(scores$died, score, levels = 0:1, direction = "<"))
  areas <- lapply(curves, ci.auc)
  tests <- combn(curves, 2, function(pair) roc.test(pair[[1]], pair[[2]])$statistic)
})
cutoff <- seconds(ci.coords(curves[[1]], 0.95, input = "sensitivity", ret = c("specificity", "accuracy"),
                            boot.n = 100, progress = "none"))
cat(jsonlite::toJSON(list(additive = additive, paired = paired, cutoff = cutoff, z = as.vector(tests)),
                     auto_unbox = TRUE, digits = NA))
