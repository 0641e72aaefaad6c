# Writes communities/*.csv: a simulated arrest registry (no row is a real patient), and what R makes of it.
# Run from this folder: Rscript communities.R   (last run with R 4.2.2, pROC and metafor from Debian 12)
suppressMessages({ library(pROC); library(metafor) })
set.seed(48)
site <- rep(c("A", "B", "C"), c(1800, 1200, 1000))
n <- length(site)
d <- data.frame(
  site, year = sample(1:3, n, TRUE, c(0.7, 0.15, 0.15)),   # to train, to validate and to test
  age = ifelse(site == "C", sample(18:84, n, TRUE), sample(40:99, n, TRUE)),   # C has nobody in the oldest band
  response_time = sample(1:14, n, TRUE),
  rhythm = sample(c("vf", "vt", "pea", "asystole"), n, TRUE, c(0.2, 0.1, 0.25, 0.45)),
  drug = rbinom(n, 1, 0.35)
)
shockable <- d$rhythm %in% c("vf", "vt")
d$rosc <- rbinom(n, 1, with(d, plogis(
  c(A = 0.6, B = 0.9, C = -0.2)[site] - 0.02 * age - 0.08 * response_time + 1.5 * shockable +
    c(A = 0.9, B = -0.6, C = 0.7)[site] * drug   # so B's lowest-risk band is the others' highest
)))
d$total <- with(d, c(13, 10, 7, 0)[findInterval(age, c(60, 85, 90)) + 1] + 30 * shockable + 21 * drug +
  c(9, 7, 3, 0)[findInterval(response_time, c(5, 9, 12)) + 1])   # P-ROSC, for an arrest that nobody saw
d$plateau <- rbinom(n, 1, 0.55 * plogis((d$total - 25) / 7))   # a second outcome, whose risk levels off

save_table <- function(table, name) {
  write.csv(table, file.path("communities", paste0(name, ".csv")), row.names = FALSE, quote = FALSE, na = "")
}
save_table(d[names(d) != "total"], "simulated_registry")
fit <- function(formula, rows, family = binomial) glm(formula, family, rows, control = list(epsilon = 1e-13))
area <- function(y, score) roc(y, round(score, 9), levels = 0:1, direction = "<")

bands <- with(d, data.frame(
  age = cut(age, c(0, 60, 85, Inf), c("<60", "60 to <85", "85+"), right = FALSE),
  response_time = cut(response_time, c(0, 5, 10, Inf), c("<5", "5 to <10", "10+"), right = FALSE),
  rhythm = factor(shockable, c(TRUE, FALSE), c("shockable", "non_shockable")),
  drug = factor(drug, 0:1, c("no", "yes"))
))
x <- do.call(cbind, lapply(bands, function(band) outer(band, levels(band), "==") + 0))
variable <- rep(names(bands), sapply(bands, nlevels))
train <- d$year == 1

# The intercept and each band's log-odds. A band without patients gets those of `otherwise`.
by_glm <- function(rows, otherwise = 0) {
  beta <- rep(0, ncol(x) + 1)
  free <- c(TRUE, duplicated(variable))
  beta[free] <- coef(fit(y ~ ., data.frame(y = d$rosc, x[, free[-1]])[rows, ]))
  ifelse(is.na(beta), otherwise, beta)
}
# The same, with a standard normal prior on each band's departure from the pooled fit.
by_prior <- function(rows, pooled) {
  z <- cbind(1, x[rows, ]); y <- d$rosc[rows]; prior <- c(1e-6, rep(1, ncol(x)))
  loss <- function(b) sum(prior * (b - pooled)^2) / 2 - sum(dbinom(y, 1, plogis(z %*% b), log = TRUE))
  slope <- function(b) prior * (b - pooled) - drop(crossprod(z, y - plogis(z %*% b)))
  optim(pooled, loss, slope, method = "BFGS", control = list(reltol = 1e-16, maxit = 5000))$par
}
scaled <- function(effects) {
  effects <- effects - ave(effects, variable, FUN = min)
  100 * effects / sum(tapply(effects, variable, max))
}
whole <- function(points) {   # the top bands share out the rounding, by largest remainder
  top <- points == ave(points, variable, FUN = max)
  rounded <- round(points)
  short <- 100 - sum(floor(points[top]))
  rounded[top] <- floor(points[top]) + (rank(-(points[top] %% 1)) <= short)
  rounded
}
own_cards <- function(sites, method) {
  pooled <- by_glm(train & site %in% sites)
  sapply(sites, function(s) scaled(method(train & site == s, pooled)[-1]))
}
weigh <- function(cards) {
  table <- do.call(rbind, lapply(colnames(cards), function(s) {
    rows <- d$year == 2 & site == s
    data.frame(site = s, n = sum(train & site == s), auroc = c(auc(area(d$rosc[rows], drop(x[rows, ] %*% cards[, s])))))
  }))
  transform(table, weight = proportions(n^0.5 * auroc^3))
}

sites <- unique(site)
cards <- own_cards(sites, by_prior)
plain <- own_cards(sites, by_glm)
weights <- weigh(cards)
exact <- scaled(drop(cards %*% weights$weight))
save_table(weights, "weights")
save_table(data.frame(
  variable, band = unlist(lapply(bands, levels)), cards, weighted = whole(exact),
  weighted_plain_glm = scaled(drop(plain %*% weigh(plain)$weight)), pooled = whole(scaled(by_glm(train)[-1]))
), "cards")

# Each community's training patients, scored by cards that saw none of them.
left_out <- do.call(rbind, lapply(sites, function(s) {
  others <- setdiff(sites, s)
  rows <- train & site == s
  points <- list(
    weighted = whole(scaled(drop(own_cards(others, by_prior) %*% weights$weight[sites != s]))),
    pooled = whole(scaled(by_glm(train & !rows)[-1]))
  )
  do.call(rbind, lapply(names(points), function(card) {
    scored <- data.frame(y = d$rosc, total = drop(x %*% points[[card]]))
    curve <- area(scored$y[rows], scored$total[rows])
    expected <- sum(predict(fit(y ~ total, scored[train & !rows, ]), scored[rows, ], type = "response"))
    data.frame(site = s, card, auroc = c(auc(curve)), variance = var(curve),
               observed_expected = sum(scored$y[rows]) / expected)
  }))
}))
save_table(left_out, "left_out")
studies <- list(
  weighted = with(subset(left_out, card == "weighted"), list(auroc, variance)),
  pooled = with(subset(left_out, card == "pooled"), list(auroc, variance)),
  alike = list(c(0.80, 0.81, 0.79, 0.805), c(4, 9, 6, 2) / 1e4),
  unlike = list(c(0.62, 0.81, 0.74, 0.9, 0.77), c(1, 9, 25, 2, 4) / 1e4)
)
save_table(do.call(rbind, lapply(names(studies), function(name) {
  found <- rma(studies[[name]][[1]], studies[[name]][[2]], method = "DL")
  data.frame(name, value = studies[[name]][[1]], variance = studies[[name]][[2]],
             mean = c(found$beta), low = found$ci.lb, high = found$ci.ub)
})), "random_effects")

# Conversion tables: the card's risk is a line, and that of P-ROSC for the second outcome bends at these totals.
conversion <- function(y, total, basis, cutoffs) {
  rows <- data.frame(y, total)
  link <- predict(fit(y ~ basis(total), rows[train, ]), data.frame(total = cutoffs), se.fit = TRUE)
  tuning <- transform(rows[d$year == 2, ], w = ifelse(y == 1, sum(1 - y) / sum(y), 1))
  balanced <- glm(y ~ total, quasibinomial, tuning, w, control = list(epsilon = 1e-13))
  test <- rows[d$year == 3, ]
  margin <- qnorm(0.975) * link$se.fit
  data.frame(
    cutoff = cutoffs, risk = plogis(link$fit), risk_low = plogis(link$fit - margin), risk_high = plogis(link$fit + margin),
    class_weighted_probability = predict(balanced, data.frame(total = cutoffs), type = "response"),
    flagged = sapply(cutoffs, function(k) mean(test$total >= k)),
    sensitivity = sapply(cutoffs, function(k) mean(test$total[test$y == 1] >= k)),
    specificity = sapply(cutoffs, function(k) mean(test$total[test$y == 0] < k))
  )
}
save_table(conversion(d$rosc, drop(x %*% whole(exact)), identity, 1:10 * 10), "conversion")
knots <- c(0, 17, 33, 41, 50, 68, 73)
ramps <- function(total) mapply(function(from, to) pmin(pmax(total, from), to), head(knots, -1), knots[-1])
choices <- as.matrix(expand.grid(rep(list(c(TRUE, FALSE)), length(knots) - 1)))
deviances <- apply(head(choices, -1), 1, function(rising) {   # the best curve that never falls, by trying them all
  model <- fit(plateau ~ ramps(total)[, rising], d[train, ])
  if (all(coef(model)[-1] > 0)) deviance(model) else Inf
})
rising <- choices[which.min(deviances), ]
save_table(conversion(d$plateau, d$total, function(total) ramps(total)[, rising], 1:10 * 10), "conversion_curve")

uncut <- fit(rosc ~ age + response_time + rhythm + drug, d[train, ])
save_table(cbind(d[1:20, names(bands)], risk = predict(uncut, d[1:20, ], type = "response")), "uncategorised")
