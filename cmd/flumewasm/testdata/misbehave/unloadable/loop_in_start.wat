;; Never ends its start section.
(start $spin)
(func $spin (loop (br 0)))
