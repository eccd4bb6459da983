require_relative "../check"
require "openssl"
require "socket"
require "sqlite3"
require "stringio"
require "tmpdir"
require "zlib"
require_relative "fixtures/lazy_pool"

def isolated(*arguments, &) = Thread::Isolated.new(*arguments, &).value

# The class of what the block raises, and whether its message explains.
def complaint
  yield
rescue StandardError => error
  [error.class, error.message.match?(/another heap.*Rutile\.on_new_heap/)]
end

def in_folder(&) = Dir.mktmpdir(&).then { $file = $held = nil }

check "writes to one file stay in order across heaps" do
  in_folder do |folder|
    $file = File.open("#{folder}/log", "w:utf-16le")
    turn = Channel.new(0)
    $file.write("1")
    child = Thread::Isolated.new(turn) { |own| $file.write("2"); own << true; own.receive; $file.write("4"); isolated { $file.write("5") }; $file.close }
    turn.receive
    $file.write("3")
    turn << true
    child.join
    $file.write("6")
    $file.close
    assert_equal "123456", File.read("#{folder}/log", mode: "rb:utf-16le").encode("utf-8")
  end
end

check "a file stays open for a heap that has started, whatever the parent does with its own handle" do
  in_folder do |folder|
    [:close.to_proc, ->(file) { file.reopen("#{folder}/other", "w") }].each do |leave|
      $file = File.open("#{folder}/log", "w")
      gate = Channel.new(0)
      child = Thread::Isolated.new(gate) { |own| own.receive && $file.write($file.path) }
      leave.call($file)
      File.open("#{folder}/decoy", "w") { gate << true; child.join }
      assert_equal ["#{folder}/log", ""], [File.read("#{folder}/log"), File.read("#{folder}/decoy")]
    end
  end
end

check "a heap reads on from where the parent stopped, and the parent after it" do
  in_folder do |folder|
    File.write("#{folder}/lines", "a\nb\nc\n")
    $file = File.open("#{folder}/lines")
    assert_equal ["a\n", ["b\n", 2], "c\n"], [$file.gets, isolated { [$file.gets, $file.lineno] }, $file.gets]
    $file.ungetc("x")
    isolated { nil }
    assert_equal "x", $file.read
  end
end

check "nothing keeps a file open once its heaps have closed it" do
  in_folder do |folder|
    $file = File.open("#{folder}/lock", "w").tap { it.flock(File::LOCK_EX) }
    isolated { $file.fileno }
    $file.close
    assert_equal 0, File.open("#{folder}/lock") { it.flock(File::LOCK_EX | File::LOCK_NB) }
  end
end

check "a file is refused as an argument, even if a variable holds it" do
  $file = File.open(File::NULL)
  assert_raises(TypeError, "a File cannot cross to another heap (at args[0])") { isolated($file) { nil } }
end

check "$stdout and $stderr are the parent's if those are files, and else the standard streams" do
  in_folder do |folder|
    File.open("#{folder}/out", "w") do |file|
      $stdout = $stderr = file
      puts "parent"
      isolated { puts "child"; warn "warning" }
      [StringIO.new, IO.pipe.last].each do |other|
        $stdout = $stderr = other
        assert_equal [true, true], (isolated { [$stdout.equal?(STDOUT), $stderr.equal?(STDERR)] })
      end
    ensure
      $stdout = STDOUT
      $stderr = STDERR
    end
    assert_equal "parent\nchild\nwarning\n", File.read("#{folder}/out")
  end
end

check "sockets and pipes arrive closed, and the parent's are not disturbed" do
  near, far = UNIXSocket.pair
  reader, writer = IO.pipe
  $held = { socket: near, pipe: writer, tls: OpenSSL::SSL::SSLSocket.new(near).tap { it.ungetc("x") }, retries: 3 }
  seen = isolated do
    [$held[:retries], $held.values_at(:socket, :pipe, :tls).map(&:closed?), $held[:socket].class, $held[:tls].pending,
     complaint { $held[:socket].write("x") }, complaint { $held[:pipe].puts }, complaint { $held[:tls].connect }, $held[:socket].close]
  end
  assert_equal [3, [true] * 3, UNIXSocket, 0, *[[IOError, true]] * 3, nil], seen
  assert_equal [IOError, true], (isolated { isolated { complaint { $held[:socket].write("x") } } })
  [near, writer].each { it.puts "alive" }
  assert_equal ["alive\n"] * 2, [far.gets, reader.gets]
end

check "threads and fibers arrive dead" do
  $held = [Thread.new { sleep }, Fiber.new { Fiber.yield }.tap(&:resume), Thread.new(-> { sleep }), (1..).each.tap(&:next)]
  seen = isolated do
    thread, fiber, other_heap, numbers = $held
    [$held.first(3).map(&:alive?), thread.join.equal?(thread), other_heap.join, other_heap.kill.status, thread.inspect.end_with?("dead>"),
     [thread, other_heap].flat_map { |one| [complaint { one.wakeup }, complaint { one.value }] }.uniq, complaint { fiber.resume }, numbers.first]
  end
  assert_equal [[false] * 3, true, nil, false, true, [[ThreadError, true]], [FiberError, true], 1], seen
  assert_equal [true] * 3, $held.first(3).map(&:alive?)
ensure
  $held.values_at(0, 2).each { it.kill.join }
end

check "any other native object says where it belongs" do
  $held = [Supervisor.new, binding, Zlib::Deflate.new]
  seen = isolated { [complaint { $held[0].failed? }, complaint { $held[1].eval("1") }, complaint { $held[2] << "text" }] }
  assert_equal [true] * 3, seen.map(&:last)
end

module Store
  def self.db = @db ||= SQLite3::Database.new(":memory:").tap { it.execute("CREATE TABLE items (n)") }
  def self.packer = @packer ||= Zlib::Deflate.new
  def self.relay = @@relay ||= UNIXSocket.pair.first

  line = nil
  define_singleton_method(:line) { line ||= UNIXSocket.pair.first }
  fixed = UNIXSocket.pair.first
  define_singleton_method(:fixed) { fixed }
end

check "a variable that holds such a thing itself is unset" do
  Store.db.execute("INSERT INTO items VALUES (1)")
  $pipe, @pipe = IO.pipe
  assert_equal [false] * 3, [Store.packer, Store.relay, Store.line].map(&:closed?)
  assert_equal [0, nil, nil], (isolated { [Store.db.get_first_value("SELECT count(*) FROM items"), defined?($pipe), defined?(@pipe)] })
  assert_equal [false, false, false, true], (isolated { [Store.packer, Store.relay, Store.line, Store.fixed].map(&:closed?) })
  assert_equal 1, Store.db.get_first_value("SELECT count(*) FROM items")
end

check "a database inside another object arrives closed, and is refused as an argument" do
  $held = { db: Store.db, statement: Store.db.prepare("SELECT 1") }
  seen = isolated { [$held.values.map(&:closed?), complaint { $held[:db].execute("SELECT 1") }, complaint { $held[:db].changes }, complaint { $held[:statement].step }] }
  assert_equal [[true, true], [ArgumentError, true], [SQLite3::Exception, true], [SQLite3::Exception, true]], seen
  assert_raises(TypeError, /SQLite3::Database cannot cross/) { isolated(Store.db) { nil } }
end

LISTENER = TCPServer.new("127.0.0.1", 0)

check "a constant that holds such a thing is unset, and may be set again with no warning" do
  message = "uninitialized constant LISTENER (a TCPServer cannot cross to another heap; set it again with Rutile.on_new_heap)"
  assert_raises(NameError, message) { isolated { LISTENER } }
  assert_raises(NameError, message) { isolated { isolated { LISTENER } } }
  assert_equal [nil, false, false], (isolated { [defined?(LISTENER), Object.const_defined?(:LISTENER), Object.constants.include?(:LISTENER)] })
  assert_equal [1, 1, ""], (isolated { $stderr = StringIO.new; [Object.const_set(:LISTENER, 1), LISTENER, $stderr.string] })
end

POOL = LazyPool.new
Stamp = Class.new { attr_accessor :pid }
STAMP = Stamp.new.tap { it.pid = Process.pid }

check "a pool that looks out for a fork starts new threads, and keeps its settings" do
  assert_equal(2, POOL.run { 1 + 1 })
  POOL.settings[:mode] = :changed
  assert_equal [4, 1, :changed, Process.pid], (isolated { [POOL.run { 2 + 2 }, POOL.size, POOL.settings[:mode], STAMP.pid] })
end
