# Graph search on a road map: shortest routes with a heap, hops by breadth, and the towns that closures cut off.
class PriorityQueue
  def initialize(&priority)
    @priority = priority
    @items = []
  end

  def empty? = @items.empty?

  def push(item)
    index = @items.size
    @items << item
    while index > 0 && before?(index, parent = (index - 1) / 2)
      swap(index, parent)
      index = parent
    end
  end

  def pop
    swap(0, @items.size - 1)
    first = @items.pop
    index = 0
    while (child = (2 * index) + 1) < @items.size
      child += 1 if child + 1 < @items.size && before?(child + 1, child)
      break unless before?(child, index)

      swap(child, index)
      index = child
    end
    first
  end

  private

  def before?(left, right) = @priority.call(@items[left]) < @priority.call(@items[right])
  def swap(left, right) = (@items[left], @items[right] = @items[right], @items[left])
end

class Town
  attr_reader :name, :x, :y, :roads

  def initialize(name, x, y)
    @name = name
    @x = x
    @y = y
    @roads = []
  end

  def distance_to(other) = Math.hypot(x - other.x, y - other.y)
  def neighbours = roads.select(&:open).map(&:to)
end

Road = Struct.new(:to, :distance, :open)
Step = Struct.new(:town, :cost, :estimate)

class RoadMap
  attr_reader :towns

  def initialize(side, random)
    @towns = Array.new(side * side) { |i| Town.new("town #{i}", (i % side * 10) + random.rand(7), (i / side * 10) + random.rand(7)) }
    @towns.each_with_index do |town, i|
      [(i + 1 if (i + 1) % side != 0), i + side].compact.filter_map { |j| @towns[j] }.each do |other|
        length, open = (town.distance_to(other) * (1 + random.rand)).ceil, random.rand(10) > 1
        town.roads << Road.new(other, length, open)
        other.roads << Road.new(town, length, open)
      end
    end
  end

  def shortest(from:, to:)
    costs = Hash.new(Float::INFINITY).update(from => 0)
    frontier = PriorityQueue.new(&:estimate)
    frontier.push(Step.new(from, 0, 0.0))
    until frontier.empty?
      step = frontier.pop
      return step.cost if step.town == to
      next if step.cost > costs[step.town]

      step.town.roads.each do |road|
        cost = step.cost + road.distance
        next unless road.open && cost < costs[road.to]

        costs[road.to] = cost
        frontier.push(Step.new(road.to, cost, cost + road.to.distance_to(to)))
      end
    end
  end

  def within(hops, of:)
    seen = Set[of]
    hops.times.inject([of]) { |ring, _| ring.flat_map(&:neighbours).select { |town| seen.add?(town) } }
    seen
  end

  def regions
    unvisited = towns.to_set
    towns.filter_map do |town|
      next unless unvisited.delete?(town)

      region = [town]
      region.each { |member| member.neighbours.each { |other| region << other if unvisited.delete?(other) } }
    end
  end
end

started = Process.clock_gettime(Process::CLOCK_MONOTONIC)
random = Random.new(11)
checksum = 6.times.sum do
  map = RoadMap.new(60, random)
  pick = -> { map.towns[random.rand(map.towns.size)] }
  routes = Array.new(100) { map.shortest(from: pick.call, to: pick.call) }
  routes.compact.sum + Array.new(100) { map.within(14, of: pick.call).size }.sum + map.regions.map(&:size).max
end
elapsed = Process.clock_gettime(Process::CLOCK_MONOTONIC) - started

puts checksum
$stderr.puts format("seconds %.6f", elapsed)
