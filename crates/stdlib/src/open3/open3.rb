# Running commands with pipes to their standard streams.
module Open3
  module_function

  def popen3(*command, &block) = Primitive.open3_run(command, %i[in out err], &block)
  def popen2(*command, &block) = Primitive.open3_run(command, %i[in out], &block)
  def popen2e(*command, &block) = Primitive.open3_run(command, [:in, %i[out err]], &block)
  def capture3(*command) = Primitive.open3_capture(command, %i[in out err])
  def capture2(*command) = Primitive.open3_capture(command, %i[in out])
  def capture2e(*command) = Primitive.open3_capture(command, [:in, %i[out err]])
  def pipeline_rw(*commands, &block) = Primitive.open3_pipeline(commands, %i[in out], &block)
  def pipeline_r(*commands, &block) = Primitive.open3_pipeline(commands, %i[out], &block)
  def pipeline_w(*commands, &block) = Primitive.open3_pipeline(commands, %i[in], &block)
  def pipeline_start(*commands, &block) = Primitive.open3_pipeline(commands, [], &block).then { block ? it : it.first }
  def pipeline(*commands) = Primitive.open3_pipeline(commands, []) { |waiters| waiters.map(&:value) }
end

class << Primitive
  def open3_options(arguments) = Primitive.is_a?(arguments.last, Hash) ? arguments.pop.dup : {}

  # Makes a pipe for each stream, and yields the child's ends as options of `spawn`. Gives our ends, then the result.
  def open3_with_pipes(streams)
    ours = []
    theirs = {}
    streams.each do |stream|
      reader, writer = IO.pipe
      ours << (stream == :in ? writer : reader)
      theirs[stream] = stream == :in ? reader : writer
    end
    [*ours, io_closing_on_failure(*ours) { yield theirs }]
  ensure
    theirs.each_value(&:close)
  end

  def open3_use(handles)
    return handles unless block_given?

    begin
      yield(*handles)
    ensure
      handles[0...-1].each(&:close)
      Array(handles.last).each(&:join)
    end
  end

  def open3_run(command, streams, &block)
    options = open3_options(command)
    handles = open3_with_pipes(streams) { |pipes| Process.detach(Process.spawn(*command, options.merge(pipes))) }
    open3_use(handles, &block)
  end

  def open3_capture(command, streams)
    options = open3_options(command)
    input = options.delete(:stdin_data)
    binary = options.delete(:binmode)
    open3_run([*command, options], streams) do |stdin, *outputs, waiter|
      [stdin, *outputs].each(&:binmode) if binary
      readers = outputs.map { |output| Thread.new { open3_read(output) } }
      open3_feed(stdin, input)
      [*readers.map(&:value), waiter.value]
    end
  end

  # The pipe is closed under the reader when the caller is interrupted, which is nothing to report.
  def open3_read(output)
    Thread.current.report_on_exception = false
    output.read
  end

  def open3_feed(stdin, input)
    input.respond_to?(:readpartial) ? IO.copy_stream(input, stdin) : stdin.write(input)
  rescue Errno::EPIPE
    nil # The command need not read its input.
  ensure
    stdin.close
  end

  def open3_pipeline(commands, streams, &block)
    options = open3_options(commands)
    raise ArgumentError, "no commands" if commands.empty?

    open3_use(open3_with_pipes(streams) { |pipes| open3_chain(commands, options.merge(pipes)) }, &block)
  end

  def open3_chain(commands, options)
    links = Array.new(commands.size - 1) { IO.pipe }
    inputs = [options[:in], *links.map(&:first)]
    outputs = [*links.map(&:last), options[:out]]
    commands.zip(inputs, outputs).map do |command, input, output|
      command = Primitive.is_a?(command, Array) ? command.dup : [command]
      own = open3_options(command)
      Process.detach(Process.spawn(*command, options.merge({ in: input, out: output }.compact, own)))
    end
  ensure
    links&.flatten&.each(&:close)
  end
end
