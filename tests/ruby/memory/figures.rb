require_relative "../check"
require "json"
require "objspace"

def allocations
  before = GC.stat(:total_allocated_objects)
  yield
  GC.stat(:total_allocated_objects) - before
end

check "allocations are counted one by one, across collections" do
  work = -> { allocations { 500.times { Object.new }.then { GC.start(full_mark: false) } } }
  work.call
  assert (500..510).cover?(work.call)
end

check "the figures add up, and follow what is freed" do
  kept = Array.new(2000) { Object.new }
  GC.start
  full = GC.stat
  assert_equal full[:heap_available_slots], GC.stat_heap.values.sum { it[:heap_eden_slots] }
  assert full[:old_objects] > kept.size
  kept.clear
  GC.start
  assert GC.stat(:total_freed_objects) - full[:total_freed_objects] > 1900
end

check "the profiler has a record of each collection" do
  GC::Profiler.enable
  before = GC.count
  2.times { GC.start }
  collections = GC.count - before
  assert GC::Profiler.raw_data.size >= collections
  assert(GC::Profiler.raw_data.any? { it[:GC_FLAGS][:gc_by] == :method })
  assert GC::Profiler.total_time > 0
  assert GC::Profiler.result.start_with?("GC ")
  GC::Profiler.disable
  GC::Profiler.clear
  assert_equal "", GC::Profiler.result
end

check "with full marking off, only the program starts a major collection" do
  GC.config(rgengc_allow_full_mark: false)
  before = GC.stat(:major_gc_count)
  kept = Array.new(60) { "x" * 1_000_000 }
  assert_equal [before, 60], [GC.stat(:major_gc_count), kept.size]
ensure
  GC.config(rgengc_allow_full_mark: true)
end

check "an object's size takes in what it owns" do
  assert ObjectSpace.memsize_of("x" * 10_000) >= 10_000
  assert ObjectSpace.memsize_of(Array.new(1000) { it }) >= 8000
end

check "an object keeps its allocation site through collections" do
  made = ObjectSpace.trace_object_allocations { Array.new(50) { "n#{it}" }.tap { GC.start } }
  assert_equal [[__FILE__, __LINE__ - 1]], made.map { [ObjectSpace.allocation_sourcefile(it), ObjectSpace.allocation_sourceline(it)] }.uniq
  assert_equal nil, ObjectSpace.allocation_sourcefile(Object.new)
end

check "a dump is JSON whatever a String holds, and names what is referred to" do
  text = +"\"\\\n\0"
  dumped = JSON.parse(ObjectSpace.dump(text))
  assert_equal text, dumped["value"]
  assert_equal [dumped["address"]], JSON.parse(ObjectSpace.dump([text]))["references"]
end
