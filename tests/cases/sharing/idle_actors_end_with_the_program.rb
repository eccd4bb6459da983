# A program need not stop its actors. They finish what is queued, also for one another, and then it ends.
class Relay
  def pass(others, hops) = hops.zero? ? puts("arrived") : others.first.cast(:pass, others.rotate, hops - 1)
end

supervisor = Supervisor.new
relays = Array.new(3) { supervisor.add_actor(Relay) }
relays.last.cast(:pass, relays, 100)
