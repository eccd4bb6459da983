# Counts what runs in the files that are loaded after it is set up.
module Coverage
  MODES = %i[lines branches methods oneshot_lines eval].freeze
  private_constant :MODES

  class << self
    def supported?(mode)
      raise TypeError, "wrong argument type #{Primitive.describe(mode)} (expected Symbol)" unless Symbol === mode

      MODES.include?(mode)
    end

    def setup(options = (omitted = true))
      raise "coverage measurement is already setup" if @files

      modes = omitted ? [:lines] : modes_of(options)
      @gives_only_lines = omitted
      @files = {}
      @is_running = false
      Primitive.coverage_measure_methods(modes.include?(:methods))
      Primitive.set_ivar(Primitive, :coverage_modes, @modes = modes)
      nil
    end

    def start(...) = setup(...).then { resume }
    def running? = @is_running || false

    def resume
      raise "coverage measurement is not set up yet" unless @files
      raise "coverage measurement is already running" if running?

      run(true)
    end

    def suspend = running? ? run(false) : raise("coverage measurement is not running")

    def peek_result
      raise "coverage measurement is not enabled" unless @files

      methods = Primitive.coverage_methods.group_by(&:first)
      @files.to_h { |path, parts| [path, @gives_only_lines ? lines(parts) : measures(parts, methods.fetch(path, []))] }.freeze
    end

    def result(options = { stop: true, clear: true })
      counts = peek_result
      stops, clears = Primitive.to_hash(options).values_at(:stop, :clear)
      Primitive.warn("stop implies clear") if stops && !clears
      stops ? stop : (clear if clears)
      counts
    end

    def line_stub(path)
      text = File.binread(path)
      stub = Array.new(text.lines.size)
      Primitive.statement_lines(text, File.path(path)).each { |line| stub[line - 1] = 0 }
      stub
    end

    private

    def modes_of(options)
      return %i[lines branches methods eval] if :all == options

      options = Primitive.to_hash(options)
      raise "cannot enable lines and oneshot_lines simultaneously" if options[:lines] && options[:oneshot_lines]

      MODES.select { |mode| options[mode] }
    end

    # What `eval` compiles adds to the file whose path it names.
    def add(path, part, is_eval)
      Primitive.coverage_run(part, running?)
      return @files[path] << part if is_eval && @files[path]

      @files[path] = [part] if !is_eval || @modes.include?(:eval)
    end

    def run(is_running)
      @is_running = is_running
      @files.values.flatten.each { |part| Primitive.coverage_run(part, is_running) }
      nil
    end

    def clear
      @files.values.flatten.each { |part| Primitive.coverage_clear(part) }
      Primitive.coverage_clear_methods
    end

    def stop
      run(false)
      Primitive.coverage_measure_methods(false)
      Primitive.set_ivar(Primitive, :coverage_modes, @files = nil)
    end

    def measures(parts, methods)
      result = {}
      result[:lines] = lines(parts) if @modes.include?(:lines)
      result[:oneshot_lines] = parts.flat_map { |part| Primitive.coverage_first_runs(part) } if @modes.include?(:oneshot_lines)
      result[:branches] = branches(parts) if @modes.include?(:branches)
      result[:methods] = methods.reverse.each_with_object({}) { |(_, key, calls), all| all[key] = all.fetch(key, 0) + calls } if @modes.include?(:methods)
      result
    end

    def lines(parts) = parts.inject([]) { |counts, part| Primitive.coverage_lines(part, counts) }.freeze

    def branches(parts)
      id = -1
      parts.flat_map { |part| Primitive.coverage_decisions(part) }.to_h do |kind, corners, arms|
        [[kind, id += 1, *corners], arms.to_h { |arm, place, count| [[arm, id += 1, *place], count] }]
      end
    end
  end
end

class << Primitive
  def cover_file(path, part, is_eval) = Coverage.__send__(:add, path, part, is_eval)
end
