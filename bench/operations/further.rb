# Operations of the classes and libraries that operations.rb leaves out, for run.rb.
op("cost.caller_deep", 5000) { |n| deep(2000) { rep(n) { caller_locations(1, 1).size } } }
op("cost.require_long_path", 2000) { |n| scratch { |d| File.write("#{d}/small.rb", ""); 300.times { $: << "#{d}/gem#{_1}" }; $: << d; require "small"; rep(n) { require "small" } } }
op("cost.subclass_tree", 12000) { |n| b = Class.new; k = Array.new(n) { Class.new(b) }; f = ->(c) { 1 + c.subclasses.sum(&f) }; timed { f.(b) - k.size } }
op("sym.text", 300000) { |n| rep(n) { :user_name.to_s.size + :user_name.name.size + (:user_name.start_with?("user") ? 1 : 0) + (:a <=> :b) } }
op("sym.inspect_case", 100000) { |n| rep(n) { :user_name.inspect; :user_name.upcase; :user_name[0, 4] } }
op("str.pad", 200000) { |n| rep(n) { |i| "ab".center(12, "*") + i.to_s.rjust(8, "0") + "é".ljust(4) } }
op("str.strip_squeeze", 100000) { |n| s = "  #{ASCII}  \n"; rep(n) { s.strip.squeeze(" ").delete("aeiou").chop } }
op("str.partition", 200000) { |n| rep(n) { "key=some=value".partition("=")[2].rpartition("=")[0].delete_prefix("so") } }
op("str.inspect", 100000) { |n| rep(n) { ASCII.inspect.size + UTF.inspect.size } }
op("str.each_char_byte", 10000) { |n| rep(n) { c = 0; UTF.each_char { c += 1 }; UTF.each_byte { c += _1 }; c } }
op("str.scan_words", 20000) { |n| rep(n) { ASCII.scan(/\w+/).size + ASCII.scan(/(\w)(\w)/).size } }
op("str.underscore", 30000) { |n| rep(n) { "HTMLParserForUsers".gsub(/([A-Z]+)([A-Z][a-z])/, '\1_\2').gsub(/([a-z\d])([A-Z])/, '\1_\2').tr("-", "_").downcase } }
op("str.binary", 300000) { |n| rep(n) { UTF.b.byteslice(3, 9).force_encoding("UTF-8").valid_encoding? } }
op("str.new_capacity", 200000) { |n| rep(n) { String.new(capacity: 256, encoding: "UTF-8") << "a" << String.new("b") } }
op("str.encode_same", 200000) { |n| rep(n) { UTF.encode("UTF-8").size + ASCII.encode(Encoding::US_ASCII).size } }
op("str.encode_replace", 50000) { |n| s = "#{UTF}\xff"; rep(n) { s.encode("UTF-8", invalid: :replace, undef: :replace).size } }
op("str.upto_sum", 20) { |n| rep(n) { c = 0; "1".upto("20000") { c += _1.sum }; c } }
op("enc.converter", 10000) { |n| c = Encoding::Converter.new("UTF-8", "UTF-16BE"); rep(n) { c.convert(UTF).bytesize } }
op("enc.find", 200000) { |n| rep(n) { Encoding.find("utf-8").name.size + (Encoding.compatible?(ASCII, UTF) ? 1 : 0) } }
op("re.named", 100000) { |n| rep(n) { m = /(?<y>\d{4})-(?<m>\d\d)/.match("on 2024-03"); m[:y] + m.named_captures["m"] + m.values_at(1, 2)[0] } }
op("re.union_source", 10000) { |n| rep(n) { |i| Regexp.union("a.b", /c+/i, "d#{i % 50}").to_s.size } }
op("re.ignorecase_words", 300) { |n| s = UTF * 500; rep(n) { s.match?(/password|secret|token/i) } }
op("ary.zip_transpose", 50) { |n| a = numbers(10000); rep(n) { a.zip(a, a).transpose.size + a.each_slice(7).count } }
op("ary.join_uniq", 50) { |n| a = words(10000); rep(n) { a.join(", ").size + a.uniq.size + a.uniq(&:size).size } }
op("ary.small", 200000) { |n| rep(n) { |i| [i, nil, [2]].compact.flatten.values_at(0, 1).sum + Array(i).first + [[1, 2]].assoc(1).dig(1) } }
op("ary.product_cycle", 20) { |n| a = (1..40).to_a; rep(n) { a.product(a, a).size + a.cycle.first(5000).size } }
op("ary.pack_small", 200000) { |n| rep(n) { |i| [i, 2, "ab", 1.5].pack("NnA4G").unpack("NnA4G")[0] } }
op("hash.small_reads", 300000) { |n| h = { a: { b: 1 }, c: 2 }; rep(n) { h.dig(:a, :b) + h.fetch_values(:c)[0] + h.values_at(:c)[0] + (h.any? { |_, v| v == 2 } ? 1 : 0) } }
op("hash.reject_compact", 100000) { |n| h = record(1); rep(n) { h.reject { |k, _| k == "id" }.compact.each_with_object({}) { |(k, v), o| o[k] = v }.to_h { |k, v| [v, k] }.size } }
op("hash.default_proc", 300000) { |n| h = Hash.new { |t, k| t[k] = [] }; rep(n) { |i| h[i % 50000] << i; nil } }
op("hash.inspect_sort", 20000) { |n| h = record(1); rep(n) { h.inspect.size + h.sort_by { |k, _| k }.size + h.min_by { |k, _| k }.size } }
op("set.small", 100000) { |n| rep(n) { |i| s = Set.new([i, 2, 3]); s << 4; s.include?(2) && s.to_a.size + s.map(&:succ).size } }
op("range.step", 100) { |n| rep(n) { (1..20000).step(3).sum + 1.0.step(100.0, 0.01).count + (1..10**6).bsearch { _1 >= 777 } } }
op("enum.chunk", 100000) { |n| a = numbers(n); timed { [a.chunk(&:odd?).count, a.slice_when { _1 > _2 }.count, a.chunk_while { _1 < _2 }.count] } }
op("enum.own_each", 30) { |n| b = Bag.new(numbers(10000)); rep(n) { b.filter_map { _1 if _1.odd? }.size + b.inject(:+) + b.sort_by(&:-@).size + b.each_slice(3).count + b.zip(b.to_a).size + b.grep(0..9999).size } }
op("enum.yielder", 30000) { |n| rep(n) { Enumerator.new { |y| y << 1 << 2 << 3 }.with_object([]).first(2).size } }
op("int.mixed", 300000) { |n| rep(n) { |i| i.gcd(360) + i.pow(3, 1000) + Integer.sqrt(i) + i.round(-2) + i.clamp(5, 50) + i.divmod(7)[1] + i.fdiv(2).ceil } }
op("float.to_s", 300000) { |n| rep(n) { |i| (i / 7.0).to_s.size } }
op("math.mixed", 500000) { |n| rep(n) { |i| Math.sin(i) + Math.log(i + 1) + Math.hypot(i, 3) + (i**0.3) } }
op("rational.text", 50000) { |n| rep(n) { |i| r = Rational(i, 7); r.round(2).to_s.size + r.to_f.floor + r.truncate } }
op("complex.text", 20000) { |n| rep(n) { |i| (Complex("1+#{i}i") / Complex.polar(2, 0.5)).abs2.round } }
op("random.mixed", 300000) { |n| r = Random.new(1); rep(n) { r.rand(100) + r.rand(1..6) + r.rand(1.0..2.0).to_i + r.bytes(4).size } }
op("time.now_compare", 200000) { |n| rep(n) { t = Time.now; (t + 5 > t) && (t - 1.5) != t && t.to_f > 0 && t.getutc.usec >= 0 } }
op("time.new_round", 50000) { |n| rep(n) { |i| Time.new(2024, 3, 1 + (i % 28), 1, 2, 3.5, "+09:00").round.inspect } }
op("time.parse", 5000, "time") { |n| rep(n) { Time.parse("March 15, 2024 at 3:04 PM UTC").to_i } }
op("date.range", 100, "date") { |n| r = Date.new(2020, 1, 1)..Date.new(2022, 1, 1); rep(n) { r.count(&:saturday?) + r.map(&:cweek).max } }
op("date.datetime_new", 30000, "date") { |n| rep(n) { |i| d = DateTime.new(2024, 3, 15, i % 24, 2, 3, "+09:00"); d.new_offset(0).iso8601.size + d.hour } }
op("bigdecimal.divide", 30000, "bigdecimal") { |n| a = BigDecimal("1234.5678"); rep(n) { |i| (a / (i + 1)).round(4).to_f + (-a).abs.to_i + (a % 7).floor } }
op("meta.pattern_match", 200000) { |n| v = { user: { name: "a", roles: [1, 2] }, at: Point.new(1, 2) }; rep(n) { v in { user: { name: String, roles: [Integer, *] }, at: { x: 0.. } } } }
op("meta.reflection", 3000) { |n| rep(n) { Plain.instance_methods(false).size + Plain.ancestors.size + Comparable.instance_methods.size + File.constants.empty?.to_s.size } }
op("meta.curry_compose", 100000) { |n| f = ->(a, b) { a + b }; g = :succ.to_proc >> :to_s.to_proc; rep(n) { |i| g.(f.curry[i][1]) } }
op("meta.forwardable", 500000, "forwardable") { |n| c = Class.new(Plain) { extend Forwardable; def_delegators :@a, :succ, :+ }.new; rep(n) { c.succ + (c + 1) } }
op("marshal.dump", 30000) { |n| a = Array.new(n) { record(_1) }; timed { Marshal.dump(a).size } }
op("json.small", 50000, "json") { |n| h = record(1); rep(n) { JSON.parse(h.to_json).size + JSON.generate([1, "a"]).size } }
op("escape.html", 200000, "erb", "cgi/escape") { |n| rep(n) { ERB::Util.h(ASCII).size + CGI.escapeHTML("a < b & c").size + CGI.unescapeHTML("a &lt; b").size + ERB::Util.url_encode("a b").size } }
op("uri.parse", 10000, "uri") { |n| rep(n) { URI.decode_www_form(URI("https://example.org/a/b?x=1&y=z+w").query).size } }
op("stringio.new", 100000, "stringio") { |n| rep(n) { io = StringIO.new; io << "a" << 1; io.puts("b"); io.rewind; io.read.size } }
op("pathname.paths", 10000, "pathname") { |n| r = Pathname("/a/b"); rep(n) { r.join("c", "../d.rb").relative_path_from(r).sub_ext(".x").cleanpath.basename.to_s } }
op("file.stat", 30000) { |n| rep(n) { File.exist?("/") && File.directory?("/") && File.stat("/").mtime.to_i > 0 } }
op("file.open_small", 10000) { |n| scratch { |d| rep(n) { File.write("#{d}/f", "a"); File.open("#{d}/f", &:read) } } }
op("file.fnmatch", 200000) { |n| rep(n) { File.fnmatch?("app/**/*_test.rb", "app/models/user_test.rb", File::FNM_PATHNAME) } }
op("io.pipe", 50000) { |n| IO.pipe { |r, w| rep(n) { w.write("abcdefgh\n"); r.gets } } }
op("io.copy_stream", 50) { |n| scratch { |d| File.write("#{d}/f", ASCII * 20000); rep(n) { IO.copy_stream("#{d}/f", "#{d}/g") } } }
op("io.tempfile", 2000, "tempfile") { |n| rep(n) { Tempfile.create { _1.write("a") } } }
op("socket.pair", 30000, "socket") { |n| a, b = UNIXSocket.pair; rep(n) { a.write_nonblock("ping"); b.read_nonblock(16) } }
op("socket.address", 30000, "socket") { |n| rep(n) { Addrinfo.tcp("127.0.0.1", 80).ip_unpack[1] + Socket.sockaddr_in(80, "127.0.0.1").size } }
op("process.clock", 500000) { |n| rep(n) { Process.clock_gettime(Process::CLOCK_MONOTONIC, :millisecond) > 0 && Process.pid > 0 } }
op("thread.locals", 500000) { |n| t = Thread.current; rep(n) { |i| t[:a] = i; t.thread_variable_set(:b, t[:a]); Fiber[:c] = t.thread_variable_get(:b) } }
op("gc.weakmap", 100000) { |n| w = ObjectSpace::WeakMap.new; keep = Array.new(1000) { Object.new }; rep(n) { |i| k = keep[i % 1000]; w[k] = i; w[k] } }
op("openssl.hmac", 20000, "openssl") { |n| rep(n) { OpenSSL::HMAC.hexdigest("SHA256", "key", ASCII) } }
op("openssl.aes_gcm", 20000, "openssl") { |n| k = "k" * 32; rep(n) { c = OpenSSL::Cipher.new("aes-256-gcm").encrypt; c.key = k; c.iv = "i" * 12; c.auth_data = ""; c.update(ASCII) + c.final + c.auth_tag } }
op("zlib.inflate_crc", 30, "zlib") { |n| s = Zlib.deflate(words(50000).join(" ")); rep(n) { Zlib.crc32(Zlib.inflate(s)) } }
op("pack.base64_small", 200000) { |n| rep(n) { [ASCII].pack("m0").tr("+/", "-_").tr("-_", "+/").unpack1("m") } }
