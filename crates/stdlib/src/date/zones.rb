class << Primitive
  # Minutes east of Greenwich for each name of a zone.
  def date_zone_names
    @date_zone_names ||= {
      -720 => %w[y aoe idlw],
      -660 => %w[x nt nut sst],
      -600 => %w[w ckt hst ahst hast taht hawaiian],
      -540 => %w[v hdt yst akst gamt hadt alaskan],
      -510 => %w[mart],
      -480 => %w[u pst ydt akdt pacific],
      -420 => %w[t mst pdt mountain],
      -360 => %w[s cst mdt east galt central],
      -300 => %w[r act cdt cot ect est pet cist eastern],
      -240 => %w[q ast bot clt edt fkt gyt vet atlantic],
      -180 => %w[p adt art brt gft srt uyt clst fkst pmst pyst rott],
      -150 => %w[nst],
      -120 => %w[o at fnt wgt brst pmdt uyst],
      -90 => %w[ndt],
      -60 => %w[n cvt egt azot wgst],
      0 => %w[z ut wt gmt utc wet egst azost],
      60 => %w[a bst cet fwt met mez swt wat mewt west],
      120 => %w[b cat eet fle fst gtb cest mest mesz sast wast],
      180 => %w[c bt eat fet idt msk trt arab eest syot],
      210 => %w[iran irst],
      240 => %w[d azt get msd mut ret sct kuyt samt],
      270 => %w[aft irdt],
      300 => %w[e mvt pkt tft tjt tmt uzt aqtt azst mawt orat yekt],
      330 => %w[ist],
      345 => %w[npt],
      360 => %w[f btt iot kgt almt omst qyzt vost yekst],
      390 => %w[cct mmt],
      420 => %w[g cxt ict wib davt hovt krat novt novst omsst],
      480 => %w[h bnt hkt myt pht sgt awst cast chot irkt ulat wadt wita hovst krast],
      540 => %w[i jst kst pwt tlt wit awdt yakt chost ulast irkst],
      570 => %w[acst],
      600 => %w[k gst pgt aest chst chut ddut vlat yapt yakst],
      630 => %w[acdt lhst],
      660 => %w[l nct nft sbt vut aedt eadt kost lhdt magt pont sakt sret vlast],
      720 => %w[m fjt mht nrt nzt tvt wft anat fiji gilt idle nfdt nzst pett wakt anast magst petst],
      765 => %w[chast],
      780 => %w[tkt tot fjst nzdt phot],
      825 => %w[chadt],
      840 => %w[lint tost]
    }.flat_map { |minutes, names| names.product([minutes]) }.to_h.merge(date_region_names)
  end

  # The names that Windows puts before "Standard Time".
  def date_region_names
    {
      "afghanistan" => 270, "arab" => 180, "arabian" => 240, "arabic" => 180,
      "aus central" => 570, "aus eastern" => 600, "azores" => -60, "canada central" => -360,
      "cape verde" => -60, "caucasus" => 240, "cen. australia" => 570, "central america" => -360,
      "central asia" => 360, "central europe" => 60, "central european" => 60, "central pacific" => 660,
      "china" => 480, "dateline" => -720, "e. africa" => 180, "e. australia" => 600,
      "e. europe" => 120, "e. south america" => -180, "egypt" => 120, "ekaterinburg" => 300,
      "greenland" => -180, "greenwich" => 0, "india" => 330, "jerusalem" => 120,
      "korea" => 540, "malay peninsula" => 480, "mexico" => -360, "myanmar" => 390,
      "n. central asia" => 360, "nepal" => 345, "new zealand" => 720, "newfoundland" => -210,
      "north asia" => 420, "north asia east" => 480, "pacific sa" => -240, "romance" => 60,
      "russian" => 180, "sa eastern" => -180, "sa pacific" => -300, "sa western" => -240,
      "samoa" => -660, "se asia" => 420, "south africa" => 120, "sri lanka" => 360,
      "taipei" => 480, "tasmania" => 600, "tokyo" => 540, "tonga" => 780,
      "us eastern" => -300, "us mountain" => -420, "vladivostok" => 600, "w. australia" => 480,
      "w. central africa" => 60, "w. europe" => 60, "west asia" => 300, "west pacific" => 600,
      "yakutsk" => 540
    }
  end

  def date_fraction(digits) = Primitive.rational(digits.to_i, 10**digits.size)
end
