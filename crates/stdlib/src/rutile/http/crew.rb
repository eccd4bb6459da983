module Rutile::HTTP
  # Keeps a worker in each place. All start from one image, and each has a supervisor of its own, which restarts it after a
  # crash. One that is to be replaced serves on until its successor is ready, whose number is greater by the count of places.
  #
  # The server's thread calls the public methods, which are named by the events that others queue for it.
  class Crew
    RESTART_POLICY = { backoff_ms: 20, max_backoff_ms: 1000 }.freeze
    LONGEST_STOP_MS = (1 << 31) - 1
    NEWS_CAPACITY = 1_000_000
    STUCK_INTERVAL = 0.25
    # Before a worker that ended by itself is replaced, lest the next do so too and they spin.
    REHIRING_PAUSE = 0.1

    def initialize(listener, settings, events)
      @listener = listener
      @settings = settings
      @events = events
      @size = settings[:workers]
      @news = Rutile::Channel.new(NEWS_CAPACITY)
      @supervisors = {}
      @newest = Array.new(@size) { it }
      @unready = @newest.dup
      @helpers = []
    end

    def serving? = @unready.empty?

    def start(builder, arguments)
      briefing = [@listener.hub, @listener.address, @settings.except(:access_log), @news, builder, arguments]
      @launch = Primitive.prepare_launch(:call_in_forked_heap, [Worker.method(:run), *briefing])
      @newest.each { hire(it) }
      help { @news.each { @events << it } }
      help { loop { find_stuck } } if @settings[:request_timeout]
    end

    def ready(number)
      Primitive.forget_crash_handler(@supervisors[number]) if @supervisors.key?(number)
      @events << [:serving] if @unready.delete(number % @size) && serving?
      predecessors = @supervisors.select { |other, _| other < number && other % @size == number % @size }
      predecessors.each_value { |supervisor| help { supervisor.stop(milliseconds(@settings[:drain_timeout])) } }
    end

    def crashed(number, packed)
      error = Primitive.unpack_exception(packed)
      @unready.include?(number) ? raise(error) : Primitive.report_exception(error)
    end

    def ended(number)
      raise Rutile::SupervisorError, "the workers ended before they had built the app" if @unready.include?(number)

      @supervisors.delete(number)
      replace(number, "it has exited")
    end

    def replace(number, reason)
      return unless @newest[number % @size] == number

      $stderr.write("rutile: replacing worker #{number % @size}: #{reason}\n")
      hire(number + @size)
      @newest[number % @size] += @size
    rescue ThreadError => error
      $stderr.write("rutile: worker #{number % @size} cannot be replaced yet: #{error.message}\n")
      help { @events << [:replace, number, reason] if sleep(1) }
    end

    def replace_workers = @newest.each { replace(it, "SIGUSR1 asks for that") }

    def stop(deadline)
      Primitive.http_retire_workers(@listener.front)
      @supervisors.each_value { it.stop(milliseconds(deadline - Time.monotonic)) }
      @helpers.each(&:kill).each(&:join)
    end

    private

    def hire(number)
      supervisor = Rutile::Supervisor.new.restart_policy(RESTART_POLICY)
      # Through the channel, so that it cannot overtake the worker's own news.
      supervisor.on_crash { |_, error| @news << [:crashed, number, Primitive.pack_exception(error)] } if @unready.include?(number)
      Primitive.add_supervised_child(supervisor, @launch, number, nil)
      @supervisors[number] = supervisor
      help { @news << [:ended, number] if supervisor.join && sleep(REHIRING_PAUSE) }
    end

    def help(&) = @helpers = [*@helpers.select(&:alive?), Thread.new(&)]
    def milliseconds(seconds) = (seconds * 1000).clamp(0, LONGEST_STOP_MS).ceil

    def find_stuck
      sleep STUCK_INTERVAL
      Primitive.http_stuck_workers(@listener.front).each { @events << [:replace, it, "a request did not end at its timeout"] }
    end
  end
end
