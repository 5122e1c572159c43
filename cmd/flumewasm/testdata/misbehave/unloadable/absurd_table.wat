;; Declares a table of a GiB.
(table 134217728 funcref)
