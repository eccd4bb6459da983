# The end of a program waits for no Ractor. It kills them, and their ensure clauses run.
Warning[:experimental] = false

Ractor.new do
  Ractor.main << :started
  sleep
ensure
  puts "cleaned"
end
p Ractor.receive
