library(survival)
library(glmnet)
glmnet.control(fdev = 0, devmax = 1)
set.seed(1)
tied <- data.frame(a = round(rnorm(90), 2), b = rbinom(90, 1, 0.4), c = round(runif(90, 20, 80)))
last <- pmin(ceiling(3 * rexp(90, exp(tied$a - tied$b))), 6)
tables <- list(
  veteran = with(veteran, data.frame(start = 0, stop = time, event = status, stratum = celltype, trt, karno, diagtime, age, prior)),
  heart = with(heart, data.frame(start, stop, event, stratum = surgery, age = round(age, 3), year = round(year, 3), transplant = as.integer(transplant == 1))),
  tied = cbind(start = floor(last * runif(90)^2), stop = last, event = rbinom(90, 1, 0.8), stratum = rep(1:3, 30), tied)
)
entries <- c()
for (name in names(tables)) for (ties in c("efron", "breslow")) for (case in c("plain", "weighted")) {
  table <- tables[[name]]
  write.csv(table, paste0(name, ".csv"), row.names = FALSE, quote = FALSE)
  X <- as.matrix(table[-(1:4)])
  row <- seq_len(nrow(X)) - 1
  weighted <- case == "weighted"  # and with strata and offsets
  table$w <- 1 + weighted * (row %% 4 - 1) / 2
  table$shift <- weighted * (row %% 3) / 10
  terms <- c(colnames(X), if (weighted) c("strata(stratum)", "offset(shift)"))
  fit <- coxph(reformulate(terms, quote(Surv(start, stop, event))), table, weights = w, ties = ties, robust = FALSE,
    control = coxph.control(eps = 1e-12, toler.chol = 1e-13))
  times <- quantile(table$stop, c(0.2, 0.5, 0.8))
  y <- if (name == "veteran") Surv(table$stop, table$event) else Surv(table$start, table$stop, table$event)
  net <- list(X, if (weighted) stratifySurv(y, as.integer(factor(table$stratum))) else y, family = "cox", weights = table$w,
    offset = table$shift, alpha = 0.7, lambda = c(0.1, 0.03, 0.003), cox.ties = ties, control = list(thresh = 1e-13, maxit = 1e8))
  path <- do.call(glmnet, net)
  values <- list(coef = coef(fit), loglik = fit$loglik, times = times, concordance = fit$concordance["concordance"],
    survival = summary(survfit(fit, table[1, ], se.fit = FALSE), times = times, extend = TRUE)$surv,
    net = as.matrix(path$beta), explained = path$dev.ratio)
  # cv.glmnet scores the folds by Breslow's rule, whichever it fits by.
  if (ties == "breslow") values$curve <- do.call(cv.glmnet, c(net, list(foldid = row %% 5 + 1)))$cvm
  fields <- sprintf('    "%s": [%s]', names(values), sapply(values, function(v) toString(sprintf("%.11g", v))))
  entries <- c(entries, sprintf('  "%s %s %s": {\n%s\n  }', name, ties, case, paste(fields, collapse = ",\n")))
}
writeLines(c("{", paste(entries, collapse = ",\n"), "}"), "reference.json")
