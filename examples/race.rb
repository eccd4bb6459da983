# A race that plain runs almost never show. `rutile --explore examples/race.rb` finds it.
Counter = Struct.new(:value) do
  def add(amount) = self.value = sum_with(amount)
  def sum_with(amount) = value + amount
end

counter = Counter.new(0)
Array.new(2) { Thread.new { counter.add(1) } }.each(&:join)
raise "counted #{counter.value}" unless counter.value == 2
