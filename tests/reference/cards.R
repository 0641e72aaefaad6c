# Writes cards/*.csv: a simulated registry (no row is a real patient), and what R makes of it.
# Run from this folder: Rscript cards.R   (last run with R 4.2.2)
set.seed(2022)
n <- 900
d <- data.frame(
  date = sort(as.Date("2019-01-01") + sample(0:1094, n, replace = TRUE)),
  age = sample(16:95, n, replace = TRUE),
  sbp = round(pmax(rnorm(n, 118, 35), 0), 1),
  gcs = ifelse(runif(n) < 0.5, 15, sample(3:14, n, replace = TRUE)),
  mechanism = sample(c("blunt", "penetrating"), n, replace = TRUE, prob = c(0.7, 0.3))
)
d$gap <- with(d, gcs + 3 * (age < 60) + 4 * (sbp >= 60) + 2 * (sbp >= 121))
d$died <- rbinom(n, 1, plogis(4.4 - 0.32 * d$gap + 0.5 * (d$mechanism == "penetrating")))
d[runif(n) < 0.03 + 0.06 * d$died, c("sbp", "gap")] <- NA   # The sickest are likeliest to lack it.

save_table <- function(table, name) {
  write.csv(table, file.path("cards", paste0(name, ".csv")), row.names = FALSE, quote = FALSE, na = "")
}
fit <- function(formula, rows) glm(formula, binomial, rows, control = glm.control(epsilon = 1e-14, maxit = 100))
save_table(d[names(d) != "gap"], "simulated_registry")
train <- na.omit(d[d$date < "2021-01-01", ])
test <- na.omit(d[d$date >= "2021-01-01", ])

# The regression on bands, with each variable's lowest-risk band as its reference.
band <- function(x, cuts, labels) cut(x, c(-Inf, cuts, Inf), labels, right = FALSE)
bands <- with(train, data.frame(
  died,
  age = band(age, c(45, 70), c("<45", "45 to <70", "70+")),
  sbp = band(sbp, c(80, 110, 150), c("<80", "80 to <110", "110 to <150", "150+")),
  gcs = band(gcs, c(9, 15), c("<9", "9 to 14", "15")),
  mechanism = factor(mechanism)
))
variables <- names(bands)[-1]
effects <- dummy.coef(fit(died ~ ., bands))
for (v in variables) bands[[v]] <- relevel(bands[[v]], names(which.min(effects[[v]])))
model <- fit(died ~ ., bands)
save_table(data.frame(beta = coef(model)[1]), "intercept")
estimates <- cbind(coef(model), confint.default(model), coef(summary(model))[, 4])
save_table(do.call(rbind, lapply(variables, function(v) {
  found <- rbind(c(0, NA, NA, NA), estimates[paste0(v, levels(bands[[v]])[-1]), ])
  data.frame(variable = v, band = levels(bands[[v]]), n = c(table(bands[[v]])),
             events = c(tapply(bands$died, bands[[v]], sum)),
             beta = found[, 1], beta_low = found[, 2], beta_high = found[, 3], p = found[, 4])
})), "coefficients")

# GAP recalibrated on the training rows, and its calibration on the test rows.
line <- fit(died ~ gap, train)
test$log_odds <- predict(line, test)
joint <- coef(fit(died ~ log_odds, test))
save_table(data.frame(
  line_intercept = coef(line)[1], line_slope = coef(line)[2], n = nrow(test), expected = sum(plogis(test$log_odds)),
  intercept = coef(fit(died ~ offset(log_odds), test)), joint_intercept = joint[1], slope = joint[2],
  brier = mean((plogis(test$log_odds) - test$died)^2)
), "recalibration")

groups <- list(all = d, event = d[d$died == 1, ], no_event = d[d$died == 0, ])
save_table(do.call(rbind, lapply(c("age", "sbp", "gcs"), function(v) do.call(rbind, lapply(names(groups), function(g) {
  x <- na.omit(groups[[g]][[v]])
  data.frame(variable = v, group = g, n = length(x), missing = nrow(groups[[g]]) - length(x),
             q1 = quantile(x, 0.25), median = median(x), q3 = quantile(x, 0.75), mean = mean(x), sd = sd(x),
             p = wilcox.test(d[[v]] ~ d$died, exact = FALSE)$p.value)
})))), "baseline")
